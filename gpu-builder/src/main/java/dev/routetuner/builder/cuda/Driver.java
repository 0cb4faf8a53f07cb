package dev.routetuner.builder.cuda;

import com.sun.jna.Library;
import com.sun.jna.Pointer;

/**
 * The functions of libcuda under their exported names, which cuda.h hides behind macros. Handles,
 * device addresses and sizes are longs, and a one-element array stands for a result.
 */
interface Driver extends Library {
  int cuInit(int flags);

  int cuGetErrorName(int error, Pointer[] name);

  int cuDriverGetVersion(int[] version);

  int cuDeviceGetCount(int[] count);

  int cuDeviceGet(int[] device, int ordinal);

  int cuDeviceGetName(byte[] name, int length, int device);

  int cuDeviceGetUuid_v2(byte[] uuid, int device);

  int cuDeviceGetAttribute(int[] value, int attribute, int device);

  int cuDeviceTotalMem_v2(long[] bytes, int device);

  int cuDevicePrimaryCtxRetain(long[] context, int device);

  int cuCtxSetCurrent(long context);

  int cuCtxSynchronize();

  int cuMemGetInfo_v2(long[] free, long[] total);

  int cuMemAlloc_v2(long[] address, long bytes);

  int cuMemFree_v2(long address);

  int cuMemHostAlloc(Pointer[] address, long bytes, int flags);

  int cuMemFreeHost(Pointer address);

  int cuMemsetD8Async(long address, byte value, long bytes, long stream);

  int cuMemcpyHtoDAsync_v2(long to, Pointer from, long bytes, long stream);

  int cuMemcpyDtoHAsync_v2(Pointer to, long from, long bytes, long stream);

  int cuStreamCreate(long[] stream, int flags);

  int cuStreamDestroy_v2(long stream);

  int cuStreamSynchronize(long stream);

  int cuLaunchHostFunc(long stream, Pointer function, long argument);

  int cuEventCreate(long[] event, int flags);

  int cuEventDestroy_v2(long event);

  int cuEventRecord(long event, long stream);

  int cuEventSynchronize(long event);

  int cuEventElapsedTime(float[] milliseconds, long start, long end);

  int cuStreamBeginCapture_v2(long stream, int mode);

  int cuStreamEndCapture(long stream, long[] graph);

  int cuGraphInstantiateWithFlags(long[] executable, long graph, long flags);

  int cuGraphLaunch(long executable, long stream);

  int cuGraphDestroy(long graph);

  int cuGraphExecDestroy(long executable);

  int cuCtxCreate_v2(long[] context, int flags, int device);

  int cuCtxDestroy_v2(long context);

  int cuModuleLoadData(long[] module, String image);

  int cuModuleGetFunction(long[] function, long module, String name);

  int cuLaunchKernel(
      long function,
      int gridX,
      int gridY,
      int gridZ,
      int blockX,
      int blockY,
      int blockZ,
      int sharedBytes,
      long stream,
      long parameters,
      long extra);
}
