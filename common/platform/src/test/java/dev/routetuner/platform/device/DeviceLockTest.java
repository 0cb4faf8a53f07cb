package dev.routetuner.platform.device;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.routetuner.core.error.MachineException;
import dev.routetuner.files.SafeFiles;
import dev.routetuner.platform.device.DeviceLock.Held;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(300)
class DeviceLockTest {
  @TempDir Path temp;
  private final List<Process> processes = new ArrayList<>();
  private String previousFolder;
  private Path folder;
  private DeviceLock lock;

  /**
   * Asks for the CPU's lock as its argument says, and keeps it until its input ends. It answers '?'
   * with where it stands, and any other byte once it has the lock.
   */
  static final class Holder {
    public static void main(String[] args) throws Exception {
      DeviceLock lock = DeviceLock.of(DeviceLock.CPU);
      Waiter waiter = Waiter.on(args[0].equals("shared") ? lock::shared : lock::exclusive);
      System.out.println("asking");
      for (int question; (question = System.in.read()) >= 0; ) {
        if (question == '?' && waiter.isKeptOut()) {
          System.out.println("waiting");
        } else {
          waiter.result().get();
          System.out.println("held");
        }
      }
    }

    private Holder() {}
  }

  private record Other(Process process, BufferedReader output) {
    Other holds() throws IOException {
      assertThat(ask('!')).isEqualTo("held");
      return this;
    }

    void waits() throws IOException {
      assertThat(ask('?')).isEqualTo("waiting");
    }

    private String ask(char question) throws IOException {
      process.getOutputStream().write(question);
      process.getOutputStream().flush();
      return output.readLine();
    }
  }

  private record Waiter(Thread thread, FutureTask<Held> result) {
    static Waiter on(Callable<Held> acquire) {
      FutureTask<Held> result = new FutureTask<>(acquire);
      Thread thread = new Thread(result);
      thread.setDaemon(true);
      thread.start();
      return new Waiter(thread, result);
    }

    boolean isKeptOut() {
      await()
          .forever()
          .until(() -> result.isDone() || thread.getState() == Thread.State.TIMED_WAITING);
      return !result.isDone();
    }

    Waiter waits() {
      assertThat(isKeptOut()).isTrue();
      return this;
    }

    void interrupt() {
      thread.interrupt();
      assertThatThrownBy(result::get).hasCauseInstanceOf(InterruptedException.class);
    }
  }

  @BeforeEach
  void useOwnFolder() {
    folder = temp.resolve("locks");
    previousFolder = System.setProperty(DeviceLock.FOLDER_PROPERTY, folder.toString());
    lock = DeviceLock.of(DeviceLock.CPU);
  }

  @AfterEach
  void cleanUp() {
    processes.forEach(Process::destroyForcibly);
    if (previousFolder == null) {
      System.clearProperty(DeviceLock.FOLDER_PROPERTY);
    } else {
      System.setProperty(DeviceLock.FOLDER_PROPERTY, previousFolder);
    }
  }

  private Other other(String mode) throws IOException {
    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-D" + DeviceLock.FOLDER_PROPERTY + "=" + folder,
                "-cp",
                System.getProperty("java.class.path"),
                Holder.class.getName(),
                mode)
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    processes.add(process);
    BufferedReader output = process.inputReader(UTF_8);
    assertThat(output.readLine()).isEqualTo("asking");
    return new Other(process, output);
  }

  @Test
  void aWaitingMeasurementGoesBeforeNewSharers() throws Exception {
    Held first = lock.shared();
    Held second = DeviceLock.of(DeviceLock.CPU).shared();
    Waiter measurement = Waiter.on(lock::exclusive).waits();
    Waiter late = Waiter.on(lock::shared).waits();
    first.close();
    first.close();
    measurement.waits();
    second.close();
    try (Held held = measurement.result().get()) {
      late.waits();
    }
    late.result().get().close();
  }

  @Test
  void aMeasurementThatWaitsInAnotherProcessKeepsNewSharersOut() throws Exception {
    Held first = lock.shared();
    Other measurement = other("exclusive");
    Waiter late = Waiter.on(lock::shared);
    while (!late.isKeptOut()) {
      late.result().get().close();
      late = Waiter.on(lock::shared);
    }
    measurement.waits();
    first.close();
    measurement.holds();
    late.waits();
    measurement.process().getOutputStream().close();
    late.result().get().close();
  }

  @Test
  void nobodyPausesUntilEveryHolderInEveryProcessCan() throws Exception {
    Other unpausable = other("shared").holds();
    Held build = lock.shared();
    Held validation = lock.shared();
    lock.setPausable(build, true);
    Waiter measurement = Waiter.on(lock::exclusive).waits();
    validation.close();
    assertThat(lock.awaitsPause()).isFalse();

    unpausable.process().getOutputStream().close();
    unpausable.process().waitFor();
    assertThat(lock.awaitsPause()).isTrue();
    lock.setPausable(build, false);
    assertThat(lock.awaitsPause()).isFalse();

    build.close();
    measurement.result().get().close();
  }

  @Test
  void aKilledHolderLetsGo() throws Exception {
    Other measurement = other("exclusive").holds();
    Waiter build = Waiter.on(lock::shared).waits();
    assertThat(measurement.process().destroyForcibly().waitFor()).isEqualTo(128 + 9);
    Other sharer;
    try (Held held = build.result().get()) {
      sharer = other("shared").holds();
    }
    Waiter alone = Waiter.on(lock::exclusive).waits();
    sharer.process().destroyForcibly();
    alone.result().get().close();
  }

  @Test
  void anInterruptedWaiterWithdrawsItsClaimAndCostsNobodyTheirHold() throws Exception {
    Held held = lock.shared();
    Waiter measurement = Waiter.on(lock::exclusive).waits();
    Other sharer = other("shared");
    sharer.waits();
    measurement.interrupt();
    sharer.holds().process().destroyForcibly().waitFor();
    Other alone = other("exclusive");
    alone.waits();
    Thread.currentThread().interrupt();
    held.close();
    assertThatThrownBy(lock::shared).isInstanceOf(InterruptedException.class);
    alone.holds();
  }

  @Test
  void threadsNeverOverlapAMeasurement() throws Exception {
    AtomicInteger inside = new AtomicInteger();
    Callable<Integer> worker =
        () -> {
          int overlaps = 0;
          for (int i = 0; i < 200; i++) {
            boolean alone = i % 5 == 0;
            int weight = alone ? 1000 : 1;
            try (Held held = alone ? lock.exclusive() : lock.shared()) {
              overlaps += inside.getAndAdd(weight) >= (alone ? 1 : 1000) ? 1 : 0;
              LockSupport.parkNanos(50_000);
              inside.addAndGet(-weight);
            }
          }
          return overlaps;
        };
    ExecutorService threads = Executors.newFixedThreadPool(4);
    for (Future<Integer> overlaps : threads.invokeAll(Collections.nCopies(4, worker))) {
      assertThat(overlaps.get()).isZero();
    }
    threads.shutdown();
  }

  @Test
  void eachDeviceHasAFileThatAllUsersCanLockAndThatMayBeCleanedAway() throws Exception {
    lock.shared().close();
    SafeFiles.deleteTree(folder);
    try (Held cpu = lock.exclusive();
        Held gpu = DeviceLock.of("../gpu:0").exclusive()) {
      assertThat(folder.toFile().list()).containsOnly("cpu.lock", "..%2Fgpu%3A0.lock");
    }
    assertThat(Files.getPosixFilePermissions(folder))
        .isEqualTo(PosixFilePermissions.fromString("rwxrwxrwx"));
    assertThat(Files.getPosixFilePermissions(folder.resolve("cpu.lock")))
        .isEqualTo(PosixFilePermissions.fromString("rw-rw-rw-"));
  }

  @Test
  void anUnusableFolderIsNamed() throws Exception {
    Files.createFile(folder);
    assertThatThrownBy(lock::exclusive)
        .isInstanceOf(MachineException.class)
        .hasMessageContaining(folder.toString());
  }
}
