package dev.routetuner.ops.api;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.routetuner.testing.SharedData;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.avro.file.DataFileReader;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericRecord;

/** What one release recorded under schemas/released, read with none of the product's classes. */
record Release(Path folder) {
  static final ObjectMapper JSON = new ObjectMapper();

  /** The number of cores is part of a CPU's name, and decides which routes a search has. */
  static final Map<String, String> TWO_CORES =
      Map.of("ROUTETUNER_JAVA_OPTS", "-XX:ActiveProcessorCount=2");

  static final String METRIC_COMMAND = "--metricCommand=mine=sh score.sh";

  private static final Path ALL = SharedData.projectRoot().resolve("schemas/released");

  static Release of(String version) {
    return new Release(ALL.resolve(version));
  }

  static List<Release> all() throws IOException {
    try (Stream<Path> folders = Files.list(ALL)) {
      List<Release> all = folders.filter(Files::isDirectory).sorted().map(Release::new).toList();
      assertThat(all).isNotEmpty();
      return all;
    }
  }

  /** The releases that recorded a case, which older ones lack. */
  static List<Release> with(String name) throws IOException {
    return all().stream().filter(release -> Files.exists(release.file(name))).toList();
  }

  /** The name that the releases give this CPU under {@link #TWO_CORES}. */
  static String thisCpu() throws IOException {
    Map<String, String> first =
        Files.readAllLines(Path.of("/proc/cpuinfo")).stream()
            .takeWhile(line -> !line.isBlank())
            .map(line -> line.split(":", 2))
            .collect(
                Collectors.toMap(
                    field -> field[0].strip(), field -> field[1].strip().replaceAll(" +", " ")));
    String unnamed = System.getProperty("os.arch") + " CPU " + first.get("CPU part");
    return first.getOrDefault("model name", unnamed) + ", 2 cores";
  }

  Path file(String name) {
    return folder.resolve(name);
  }

  void pack(String archive, Path from) throws IOException {
    Files.deleteIfExists(file(archive));
    try (FileSystem zip = FileSystems.newFileSystem(file(archive), Map.of("create", true))) {
      copyTree(from, zip.getPath("/"));
    }
  }

  void unpack(String archive, Path into) throws IOException {
    try (FileSystem zip = FileSystems.newFileSystem(file(archive))) {
      copyTree(zip.getPath("/"), into);
    }
  }

  static JsonNode json(Path file) throws IOException {
    return JSON.readTree(file.toFile());
  }

  static String sha256(byte[] bytes) {
    try {
      return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(bytes));
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  /** The events of a job log, in the schema that it was written with. */
  static List<GenericRecord> events(Path log) throws IOException {
    List<GenericRecord> events = new ArrayList<>();
    try (DataFileReader<GenericRecord> reader =
        new DataFileReader<>(log.toFile(), new GenericDatumReader<>())) {
      reader.forEach(events::add);
    }
    return events;
  }

  /** The facts of one kind in a job log. */
  static List<JsonNode> facts(Path log, String kind) throws IOException {
    List<JsonNode> facts = new ArrayList<>();
    for (GenericRecord event : events(log)) {
      GenericRecord fact = (GenericRecord) event.get("fact");
      if (fact.getSchema().getName().equals(kind)) {
        facts.add(JSON.readTree(fact.toString()));
      }
    }
    return facts;
  }

  /** Each recorded value that is another today. Today's objects may have more keys. */
  static Stream<String> differences(String path, JsonNode recorded, JsonNode today) {
    if (recorded.isObject() && today.isObject()) {
      return recorded
          .propertyStream()
          .flatMap(
              field ->
                  differences(
                      path + "/" + field.getKey(), field.getValue(), today.path(field.getKey())));
    }
    if (recorded.isArray() && today.isArray() && recorded.size() == today.size()) {
      return Stream.iterate(0, i -> i < recorded.size(), i -> i + 1)
          .flatMap(i -> differences(path + "/" + i, recorded.get(i), today.get(i)));
    }
    return recorded.equals(today)
        ? Stream.of()
        : Stream.of("%s was %s and is %s".formatted(path, recorded, today));
  }

  private static void copyTree(Path from, Path to) throws IOException {
    try (Stream<Path> tree = Files.walk(from)) {
      for (Path source : tree.toList()) {
        Path target = to.resolve(from.relativize(source).toString());
        if (Files.isDirectory(source)) {
          Files.createDirectories(target);
        } else {
          Files.copy(source, target);
        }
      }
    }
  }

  @Override
  public String toString() {
    return folder.getFileName().toString();
  }
}
