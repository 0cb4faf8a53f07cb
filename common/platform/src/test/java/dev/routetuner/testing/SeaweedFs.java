package dev.routetuner.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.awscore.defaultsmode.DefaultsMode;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.S3Object;

/** A real S3 server on loopback, with one bucket and one user. Skips where there is no weed. */
public record SeaweedFs(Process process, URI endpoint, S3Client client) implements AutoCloseable {
  public static final String BUCKET = "engines";
  public static final String SECRET = "s3-secret-4f1c9a";

  private static final String KEY = "tester";

  public static SeaweedFs start(Path folder) throws IOException {
    assumeTrue(
        Pattern.compile(File.pathSeparator)
            .splitAsStream(System.getenv("PATH"))
            .anyMatch(each -> Files.isExecutable(Path.of(each, "weed"))),
        "needs SeaweedFS's weed on PATH");
    Files.createDirectories(folder);
    Files.writeString(
        folder.resolve("users.json"),
        """
        {"identities": [{"name": "tester", "actions": ["Admin", "Read", "Write", "List"],
          "credentials": [{"accessKey": "%s", "secretKey": "%s"}]}]}
        """
            .formatted(KEY, SECRET));
    List<String> command =
        new ArrayList<>(
            List.of(
                ("weed server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false"
                        + " -master.peers=none -master.volumeSizeLimitMB=64 -volume.max=32"
                        + " -volume.minFreeSpace=0 -filer.localSocket=filer.sock -s3"
                        + " -s3.config=users.json -s3.ip.bind=127.0.0.1 -s3.port.iceberg=0"
                        + " -s3.localSocket=s3.sock")
                    .split(" ", -1)));
    Map<String, URI> addresses = new HashMap<>();
    for (String part : List.of("master", "volume", "filer", "s3")) {
      int port = Ports.free();
      addresses.put(part, URI.create("http://127.0.0.1:" + port));
      command.add("-%s.port=%d".formatted(part, port));
      command.add("-%s.port.grpc=%d".formatted(part, Ports.free()));
    }
    ProcessBuilder builder =
        new ProcessBuilder(command)
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(folder.resolve("log").toFile());
    builder.environment().keySet().removeIf(name -> name.startsWith("AWS_"));
    URI endpoint = addresses.get("s3");
    S3Client client =
        S3Client.builder()
            .endpointOverride(endpoint)
            .forcePathStyle(true)
            .region(Region.US_EAST_1)
            .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
            .defaultsMode(DefaultsMode.STANDARD)
            .credentialsProvider(
                StaticCredentialsProvider.create(AwsBasicCredentials.create(KEY, SECRET)))
            .build();
    SeaweedFs server = new SeaweedFs(builder.start(), endpoint, client);
    try {
      await()
          .atMost(Duration.ofMinutes(2))
          .ignoreExceptions()
          .until(() -> !server.process.isAlive() || client.listBuckets() != null);
      assertThat(server.process.isAlive()).as(Files.readString(folder.resolve("log"))).isTrue();
      client.createBucket(request -> request.bucket(BUCKET));
      awaitVolume(addresses.get("master"));
      return server;
    } catch (IOException | RuntimeException | AssertionError e) {
      server.close();
      throw e;
    }
  }

  /** S3 answers before the volume server has joined, and a write then stalls for over 10 s. */
  private static void awaitVolume(URI master) throws IOException {
    URL grow = master.resolve("/vol/grow?count=1&collection=" + BUCKET).toURL();
    await()
        .atMost(Duration.ofMinutes(2))
        .ignoreExceptionsInstanceOf(IOException.class)
        .untilAsserted(() -> grow.openStream().close());
  }

  /** The variables that lead to this server. */
  public Map<String, String> environment() {
    return environment(endpoint);
  }

  public static Map<String, String> environment(URI endpoint) {
    return new HashMap<>(
        Map.of(
            "AWS_ENDPOINT_URL_S3",
            endpoint.toString(),
            "AWS_ACCESS_KEY_ID",
            KEY,
            "AWS_SECRET_ACCESS_KEY",
            SECRET,
            "AWS_SESSION_TOKEN",
            "",
            "AWS_EC2_METADATA_DISABLED",
            "true"));
  }

  public List<String> keys(String prefix) {
    return client
        .listObjectsV2(request -> request.bucket(BUCKET).prefix(prefix))
        .contents()
        .stream()
        .map(S3Object::key)
        .toList();
  }

  public void write(String key, byte[] content) {
    client.putObject(request -> request.bucket(BUCKET).key(key), RequestBody.fromBytes(content));
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
