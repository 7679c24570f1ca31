/* Runs a kernel of probes/, read from stdin, on the first OpenCL device and without nnpool.
 *
 * `probe` runs in one group of two work-items. It is given zeros that its compiler cannot see, and
 * leaves what it got in cell[0] and what it should have got in cell[1].
 *
 * With --scratch it takes any program of one kernel, runs nothing, and prints the bytes that a
 * work-item keeps outside registers. The device may then be a stub. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(cl_int code, const char *step) {
    if (code != CL_SUCCESS) {
        printf("%s failed with OpenCL error %d\n", step, code);
        exit(EXIT_FAILURE);
    }
}

static cl_kernel build_probe(cl_context context, cl_device_id device) {
    char *source = NULL;
    size_t capacity = 0;
    check(getdelim(&source, &capacity, '\0', stdin) > 0 ? CL_SUCCESS : CL_INVALID_VALUE, "reading");
    cl_int code;
    cl_program program = clCreateProgramWithSource(context, 1, (const char **)&source, NULL, &code);
    free(source);
    check(code, "clCreateProgramWithSource");
    check(clBuildProgram(program, 1, &device, "-cl-std=CL1.2", NULL, NULL), "clBuildProgram");
    cl_kernel kernel;
    check(clCreateKernelsInProgram(program, 1, &kernel, NULL), "clCreateKernelsInProgram");
    clReleaseProgram(program);
    return kernel;
}

static void print_scratch(cl_kernel kernel, cl_device_id device) {
    cl_ulong bytes = 0;
    check(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_PRIVATE_MEM_SIZE, sizeof bytes, &bytes,
                                   NULL),
          "clGetKernelWorkGroupInfo");
    printf("%lu\n", (unsigned long)bytes);
}

int main(int argc, char **argv) {
    cl_platform_id platform;
    cl_device_id device;
    cl_int code;
    check(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    check(code, "clCreateContext");
    cl_kernel kernel = build_probe(context, device);
    if (argc > 1 && strcmp(argv[1], "--scratch") == 0) {
        print_scratch(kernel, device);
        return EXIT_SUCCESS;
    }

    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &code);
    check(code, "clCreateCommandQueue");
    cl_int cell[16] = {0};
    cl_mem cells = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof cell, cell, &code);
    check(code, "clCreateBuffer");

    const size_t work_items = 2;
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &cells), "clSetKernelArg");
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &work_items, &work_items, 0, NULL, NULL),
          "clEnqueueNDRangeKernel");
    check(clEnqueueReadBuffer(queue, cells, CL_TRUE, 0, sizeof cell, cell, 0, NULL, NULL),
          "clEnqueueReadBuffer");
    printf("got %d, expected %d\n", cell[0], cell[1]);

    clReleaseKernel(kernel);
    clReleaseMemObject(cells);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return cell[0] == cell[1] ? EXIT_SUCCESS : EXIT_FAILURE;
}
