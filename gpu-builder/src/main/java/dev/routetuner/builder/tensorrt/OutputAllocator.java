package dev.routetuner.builder.tensorrt;

import com.sun.jna.Callback;
import com.sun.jna.CallbackReference;
import com.sun.jna.Memory;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import com.sun.jna.Structure;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.LongUnaryOperator;
import java.util.stream.IntStream;

/**
 * TensorRT's IOutputAllocator, for an output whose shape depends on the data. The bindings cannot
 * subclass it, so this lays out the C++ object: one pointer, to a table of virtual functions.
 */
final class OutputAllocator implements AutoCloseable {
  /** The table is preceded by an offset and a pointer to type information, both left zero. */
  private static final int HEADER_SLOTS = 2;

  private static final int LANGUAGE_CPP = 0;
  private static final String KIND = "IOutputAllocator";

  private final Memory kind = new Memory(KIND.length() + 1L);

  /** JNA frees the native side of a callback that nothing refers to. */
  private final List<Callback> functions = new ArrayList<>();

  private final Memory memory;

  /** A function that takes no argument but the object. */
  public interface Getter extends Callback {
    int invoke(Pointer self);
  }

  /** getInterfaceInfo. */
  public interface Describe extends Callback {
    InterfaceInfo invoke(Pointer self);
  }

  /** reallocateOutput, and reallocateOutputAsync whose last argument is not needed. */
  public interface Reallocate extends Callback {
    long invoke(Pointer self, Pointer name, long current, long bytes, long alignment);
  }

  /** notifyShape. */
  public interface NotifyShape extends Callback {
    void invoke(Pointer self, Pointer name, Pointer dims);
  }

  /** The name and version of an interface. */
  @Structure.FieldOrder({"kind", "major", "minor"})
  public static final class InterfaceInfo extends Structure implements Structure.ByValue {
    public long kind;
    public int major = 1;
    public int minor;
  }

  /**
   * @param allocate gives device memory of at least so many bytes, or 0; it must not throw
   * @param shaped hears the shape of each result
   */
  OutputAllocator(LongUnaryOperator allocate, Consumer<List<Long>> shaped) {
    kind.setString(0, KIND);
    InterfaceInfo info = new InterfaceInfo();
    info.kind = Pointer.nativeValue(kind);
    // JNA returns the structure's native memory without updating it.
    info.write();
    Getter language = self -> LANGUAGE_CPP;
    Getter destructor = self -> 0;
    Describe describe = self -> info;
    Reallocate reallocate = (self, name, current, bytes, alignment) -> allocate.applyAsLong(bytes);
    NotifyShape notifyShape = (self, name, dims) -> shaped.accept(shape(dims));
    functions.addAll(
        List.of(language, describe, destructor, destructor, reallocate, reallocate, notifyShape));

    long table = (1L + HEADER_SLOTS) * Native.POINTER_SIZE;
    memory = new Memory(table + (long) functions.size() * Native.POINTER_SIZE);
    memory.clear();
    memory.setPointer(0, memory.share(table));
    for (int i = 0; i < functions.size(); i++) {
      memory.setPointer(
          table + (long) i * Native.POINTER_SIZE,
          CallbackReference.getFunctionPointer(functions.get(i)));
    }
  }

  /** The C++ object, valid until this is closed. */
  long address() {
    return Pointer.nativeValue(memory);
  }

  @Override
  public void close() {
    memory.close();
    kind.close();
    functions.clear();
  }

  /** Reads a Dims: a 32-bit rank, padding, and 64-bit lengths. */
  private static List<Long> shape(Pointer dims) {
    return IntStream.range(0, dims.getInt(0))
        .mapToObj(i -> dims.getLong(Long.BYTES * (i + 1L)))
        .toList();
  }
}
