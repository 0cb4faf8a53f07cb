package dev.routetuner.client.triton;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.error.Errors;
import dev.routetuner.files.SafeFiles;
import dev.routetuner.files.store.SafeNames;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;

/** A model's folder in a Triton repository, which a running server may be watching. */
record ModelFolder(Path path) {
  static final String CONFIG = "config.pbtxt";

  String name() {
    return String.valueOf(whole().getFileName());
  }

  /** Refuses a folder that is no model's or that cannot be written, and changes nothing. */
  void check() {
    if (path.toString().matches("[a-z0-9]{2,}:/.*")) {
      throw refusal("it is an address. Export to a folder, and copy that");
    }
    if (!SafeNames.isSafe(name())) {
      throw refusal(
          "its last part is the model's name. Use up to 100 letters, digits, '.', '_' and '-', starting with a letter or digit");
    }
    Path existing = whole();
    while (!Files.exists(existing, LinkOption.NOFOLLOW_LINKS)) {
      existing = requireNonNull(existing.getParent());
    }
    if (!Files.isDirectory(existing)) {
      throw refusal(existing + " is not a folder");
    }
    if (name().matches("\\d+") && Files.exists(whole().resolveSibling(CONFIG))) {
      throw refusal("it is a version of a model. Leave the version out");
    }
    for (String config : List.of(CONFIG, CONFIG + ".new")) {
      if (Files.isDirectory(path.resolve(config))) {
        throw refusal("its " + config + " is a folder");
      }
    }
    try {
      if (!Files.exists(path.resolve(CONFIG))
          && entries().stream().anyMatch(entry -> Files.exists(entry.resolve(CONFIG)))) {
        throw refusal("it is a repository. Add the model's name, as in " + path.resolve("NAME"));
      }
      Files.delete(Files.createTempFile(existing, ".routetuner", ""));
    } catch (IOException e) {
      throw refusal("no file can be made in %s (%s)".formatted(existing, Errors.describe(e)));
    }
  }

  /** Makes a folder for a version's files, which Triton ignores since its name is no number. */
  Path stage() throws IOException {
    return Files.createDirectories(path.resolve("." + UUID.randomUUID() + ".partial"));
  }

  /** Turns a staged folder into the version after the highest, in one step. */
  Path publish(Path staged) throws IOException {
    long highest =
        entries().stream()
            .map(entry -> entry.getFileName().toString())
            .filter(name -> name.matches("\\d{1,18}"))
            .mapToLong(Long::parseLong)
            .max()
            .orElse(0);
    for (long version = highest + 1; ; version++) {
      Path target = path.resolve(Long.toString(version));
      try {
        return Files.move(staged, target);
      } catch (FileSystemException e) {
        // Another export may have taken the number.
        if (!Files.exists(target, LinkOption.NOFOLLOW_LINKS)) {
          throw e;
        }
      }
    }
  }

  /** Returns the file that holds the config, which lies beside one that differs. */
  Path configure(String text) throws IOException {
    byte[] bytes = text.getBytes(UTF_8);
    Path config = path.resolve(CONFIG);
    if (Files.isRegularFile(config) && Arrays.equals(Files.readAllBytes(config), bytes)) {
      return config;
    }
    Path target =
        Files.exists(config, LinkOption.NOFOLLOW_LINKS) ? path.resolve(CONFIG + ".new") : config;
    if (Files.isSymbolicLink(target)) {
      // It may lead to a config that is in use.
      Files.delete(target);
    }
    SafeFiles.writeAtomically(target, out -> out.write(bytes));
    return target;
  }

  private List<Path> entries() throws IOException {
    if (!Files.isDirectory(path)) {
      return List.of();
    }
    try (Stream<Path> entries = Files.list(path)) {
      return entries.toList();
    }
  }

  private Path whole() {
    return path.toAbsolutePath().normalize();
  }

  private BadRequestException refusal(String problem) {
    return new BadRequestException("Cannot write --exportTriton=%s: %s.".formatted(path, problem));
  }
}
