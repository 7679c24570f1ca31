# Fails unless README's first C block is the file EXAMPLE, which the build compiles and runs.
file(READ "${README}" readme)
file(READ "${EXAMPLE}" example)
string(FIND "${readme}" "```c\n" first_block)
string(FIND "${readme}" "```c\n${example}```" example_block)
if(example_block EQUAL -1 OR NOT example_block EQUAL first_block)
  message(FATAL_ERROR "The first C block of ${README} is not a copy of ${EXAMPLE}")
endif()
