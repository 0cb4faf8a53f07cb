package dev.routetuner.platform.avro;

import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.Errors;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.DatumReader;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.avro.io.ResolvingDecoder;

/**
 * Maps a Java record to and from Avro. Fields and enum constants match by name, the branches of a
 * union match the records of a sealed interface by simple name, and maps keep their order. It is
 * thread-safe.
 */
public final class AvroMapper<T> {
  /** Avro's fast reader makes its own maps, which lose their order. */
  private static final GenericData DATA = new GenericData().setFastReaderEnabled(false);

  private final Class<T> type;
  private final Schema schema;
  private final Mapping mapping;
  private final GenericDatumWriter<GenericRecord> writer;

  /**
   * Pairs a record with its schema.
   *
   * @throws IllegalArgumentException if they differ in a field, type, constant or branch
   */
  public AvroMapper(Class<T> type, Schema schema) {
    this.type = type;
    this.schema = schema;
    this.mapping = TypeMappings.between(schema, type);
    this.writer = new GenericDatumWriter<>(schema, DATA);
  }

  public Schema schema() {
    return schema;
  }

  public GenericRecord toAvro(T value) {
    return (GenericRecord) mapping.toAvro().apply(value);
  }

  /** The record for data of this mapper's schema, such as {@link #datumReader} gives. */
  public T fromAvro(GenericRecord data) {
    return type.cast(mapping.fromAvro().apply(data));
  }

  /** A reader for container files, which resolves their schema to this mapper's. */
  public DatumReader<GenericRecord> datumReader() {
    return new OrderedReader(schema, schema);
  }

  /** Appends a value in Avro's binary encoding. */
  public void write(T value, OutputStream out) throws IOException {
    BinaryEncoder encoder = EncoderFactory.get().directBinaryEncoder(out, null);
    writer.write(toAvro(value), encoder);
  }

  /**
   * Reads the one value that fills {@code bytes} from {@code offset} on.
   *
   * @throws IOException if the bytes are no value of {@code written}, or it does not resolve
   * @throws BadRequestException if a record refuses its fields
   */
  public T read(Schema written, byte[] bytes, int offset) throws IOException {
    int length = bytes.length - offset;
    LengthCheck.verify(written, ByteBuffer.wrap(bytes, offset, length));
    try {
      return fromAvro(
          new OrderedReader(written, schema)
              .read(null, DecoderFactory.get().binaryDecoder(bytes, offset, length, null)));
    } catch (BadRequestException e) {
      throw e;
    } catch (RuntimeException e) {
      throw new IOException(Errors.describe(e), e);
    }
  }

  private static final class OrderedReader extends GenericDatumReader<GenericRecord> {
    OrderedReader(Schema written, Schema expected) {
      super(written, expected, DATA);
    }

    /**
     * Avro's own refuses a count that the bytes left cannot hold, but sizes an element by the
     * reader's schema. It would thus refuse old elements of a record that has since gained a field.
     */
    @Override
    protected Object readArray(Object old, Schema expected, ResolvingDecoder in)
        throws IOException {
      List<Object> array = new ArrayList<>();
      for (long count = in.readArrayStart(); count > 0; count = in.arrayNext()) {
        for (long i = 0; i < count; i++) {
          array.add(read(null, expected.getElementType(), in));
        }
      }
      return array;
    }

    @Override
    protected Object readMap(Object old, Schema expected, ResolvingDecoder in) throws IOException {
      Map<Object, Object> map = new LinkedHashMap<>();
      for (long count = in.readMapStart(); count > 0; count = in.mapNext()) {
        for (long i = 0; i < count; i++) {
          map.put(readMapKey(null, expected, in), read(null, expected.getValueType(), in));
        }
      }
      return map;
    }
  }
}
