package dev.routetuner.ops.embedded;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import org.junit.jupiter.api.Test;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;

class LoggingTest {
  private static String logged(boolean verbose, boolean service) {
    PrintStream original = System.err;
    ByteArrayOutputStream captured = new ByteArrayOutputStream();
    System.setErr(new PrintStream(captured, true, UTF_8));
    Logging.configure(verbose, service);
    try (MDC.MDCCloseable job = MDC.putCloseable("job", "j1");
        MDC.MDCCloseable candidate = MDC.putCloseable("candidate", "c2")) {
      Logger ours = LoggerFactory.getLogger(LoggingTest.class);
      ours.debug("detail");
      ours.info("news");
      ours.warn("trouble\nmore", new IOException("cause"));
      LoggerFactory.getLogger("org.apache.kafka.Client").error("from Kafka");
    } finally {
      Logging.configure(false, false);
      System.setErr(original);
    }
    return captured.toString(UTF_8);
  }

  @Test
  void aPlainRunShowsOurWarningsAndNeverKafkas() {
    assertThat(logged(false, false))
        .contains("warning: trouble\n    more: cause")
        .doesNotContain("news", "from Kafka", "IOException");
    assertThat(logged(true, false)).contains("detail", "IOException").doesNotContain("from Kafka");
  }

  @Test
  void aServiceNamesTheJobAndTheCandidate() {
    assertThat(logged(false, true))
        .contains("INFO LoggingTest job=j1 candidate=c2: news", "from Kafka")
        .doesNotContain("detail");
  }
}
