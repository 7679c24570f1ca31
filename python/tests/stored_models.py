"""The classes that the files in stored/ name, which therefore keep their names and meanings."""

from torch import nn


class Stem(nn.MaxPool2d):
    def __init__(self):
        super().__init__(3, 1, 1)


class Hourglass(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = Stem()
        self.down = nn.MaxPool2d(2, return_indices=True)
        self.blur = nn.AvgPool2d(3, 1, 1)
        self.up = nn.MaxUnpool2d(2)

    def forward(self, x):
        y, indices = self.down(self.stem(x))
        return self.up(self.blur(y), indices)
