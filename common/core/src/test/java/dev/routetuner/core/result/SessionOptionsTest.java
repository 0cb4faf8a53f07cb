package dev.routetuner.core.result;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.Test;

class SessionOptionsTest {
  @Test
  void theKeysAreOnnxRuntimesOwn() throws IOException {
    ObjectMapper json = new ObjectMapper();
    SessionOptions options =
        SessionOptions.of(Map.of("threads", "4", "spinning", "off", "mem_pattern", "off"));

    String text = json.writeValueAsString(options);

    assertThat(json.readTree(text))
        .isEqualTo(
            json.readTree(
                """
                {"graph_optimization_level": "ORT_DISABLE_ALL", "intra_op_num_threads": 4,
                 "execution_mode": "ORT_SEQUENTIAL", "enable_cpu_mem_arena": true,
                 "enable_mem_pattern": false,
                 "config_entries": {"session.intra_op.allow_spinning": "0",
                   "session.inter_op.allow_spinning": "0", "session.set_denormal_as_zero": "0"}}
                """));
    assertThat(json.readValue(text, SessionOptions.class)).isEqualTo(options);
  }
}
