package dev.routetuner.builder.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class JobFoldersTest {
  private Scratch scratch;
  private JobFolders<Path> folders;

  @BeforeEach
  void start(@TempDir Path parent) throws IOException {
    scratch = new Scratch(parent);
    folders = new JobFolders<>(scratch, "test", 2);
  }

  @AfterEach
  void stop() {
    scratch.close();
  }

  @Test
  void theLeastRecentlyUsedGoesButNotWhileItIsInUse() throws Exception {
    try (JobFolders.Lease<Path> held = lease("job", "held")) {
      Path first = use("job", "first");
      Path second = use("job", "second");
      assertThat(use("job", "first")).isEqualTo(first);
      use("job", "third");

      assertThat(held.content()).exists();
      assertThat(first).exists();
      assertThat(second).doesNotExist();
    }
  }

  @Test
  void aJobsEndTakesOnlyItsOwn() throws Exception {
    Path ours = use("ours", "same");
    Path theirs = use("theirs", "same");
    folders.jobEnded("ours");
    assertThat(ours).doesNotExist();
    assertThat(theirs).exists();
  }

  @Test
  void aSecondThreadWaitsForWhatTheFirstMakes() throws Exception {
    FutureTask<Path> second = new FutureTask<>(() -> use("job", "a"));
    Thread thread = new Thread(second);
    JobFolders.Maker<Path> slowly =
        folder -> {
          thread.start();
          await().until(() -> thread.getState() == Thread.State.WAITING);
          return folder.resolve("first");
        };
    try (JobFolders.Lease<Path> first = folders.lease("job", "a", slowly)) {
      assertThat(second.get()).isEqualTo(first.content());
    }
  }

  @Test
  void aFailureLeavesNothingAndIsTriedAgain() throws Exception {
    JobFolders.Maker<Path> full =
        folder -> {
          Files.createFile(folder.resolve("half"));
          throw new IOException("full");
        };
    assertThatThrownBy(() -> folders.lease("job", "a", full)).hasMessage("full");
    assertThat(scratch.root()).isDirectoryNotContaining("glob:**/test-*");
    assertThat(use("job", "a")).exists();
  }

  private JobFolders.Lease<Path> lease(String job, String subject) throws Exception {
    return folders.lease(job, subject, folder -> Files.createFile(folder.resolve("file")));
  }

  private Path use(String job, String subject) throws Exception {
    try (JobFolders.Lease<Path> lease = lease(job, subject)) {
      return lease.content();
    }
  }
}
