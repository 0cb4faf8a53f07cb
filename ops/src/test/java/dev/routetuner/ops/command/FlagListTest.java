package dev.routetuner.ops.command;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.routetuner.ops.testing.Tools;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class FlagListTest {
  private static Map<String, JsonNode> flags(String command) throws IOException {
    Map<String, JsonNode> flags = new HashMap<>();
    new ObjectMapper()
        .readTree(Tools.routetuner(command, "--listFlags").assertExit(0).out())
        .forEach(
            flag -> {
              flags.put(flag.get("name").asText(), flag);
              flag.get("aliases").forEach(alias -> flags.put(alias.asText(), flag));
            });
    return flags;
  }

  @ParameterizedTest
  @ValueSource(strings = {"tune", "check"})
  void theListHasEveryFlagOfTheHelpText(String command) throws IOException {
    assertThat(flags(command).keySet())
        .containsExactlyInAnyOrderElementsOf(
            Pattern.compile("(?m)(?:^ {2,6}|\\G, )(--\\w+)")
                .matcher(Tools.routetuner(command, "--help").out())
                .results()
                .map(found -> found.group(1))
                .filter(name -> !name.equals("--help"))
                .toList());
  }

  @ParameterizedTest
  @CsvSource({
    "tune, --onnx, path, false, false",
    "tune, --dryRun, bool, false, false",
    "tune, --tuningTimeOut, int, false, false",
    "tune, --minGain, float, false, false",
    "tune, --device, int, true, false",
    "tune, --minShapes, str, true, false",
    "tune, --helpBuildRoute, str, false, true",
    "check, --metricCommand, str, true, false",
    "check, --staticPlugins, path, true, false"
  })
  void aFlagHasItsType(String command, String name, String type, boolean many, boolean optional)
      throws IOException {
    JsonNode flag = flags(command).get(name);

    assertThat(flag.get("type").asText()).isEqualTo(type);
    assertThat(flag.get("repeatable").asBoolean()).isEqualTo(many);
    assertThat(flag.get("valueOptional").asBoolean()).isEqualTo(optional);
  }
}
