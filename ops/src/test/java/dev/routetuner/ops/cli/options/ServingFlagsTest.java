package dev.routetuner.ops.cli.options;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.request.Serving;
import dev.routetuner.core.request.Statistic;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ServingFlagsTest {
  private static TuneOptions parse(String flags) {
    return TuneOptions.parse(List.of(("--onnx=m.onnx " + flags).split(" ", -1)));
  }

  @ParameterizedTest
  @ValueSource(strings = {"--rankBy=p99", "--infStreams=1", "--streams=1", "--maxDeviceMemory=1G"})
  void aLineOfAnEarlierReleaseAsksForNoServing(String flags) {
    assertThat(parse(flags).serving(List.of())).isNull();
  }

  @ParameterizedTest
  @CsvSource({
    "--traffic=t --maxProfiles=2,        2,  , latency,",
    "--streams=8 --threads,              4, 8, latency,",
    "--rankBy=Throughput,                4,  , throughput,",
    "--rankBy=throughput --infStreams=1, 4, 1, throughput,",
    "--maxComputeLatency=2.5,            4,  , latency,    2.5"
  })
  void eachFlagReachesTheRequest(
      String flags, int profiles, Integer streams, String objective, Double bound) {
    assertThat(parse(flags).serving(List.of()))
        .isEqualTo(new Serving(List.of(), profiles, streams, objective, bound));
    assertThat(parse(flags).timing().rankBy()).isEqualTo(Statistic.MEDIAN);
  }

  @ParameterizedTest
  @CsvSource(
      delimiterString = " => ",
      textBlock =
          """
          --infStreams=0 => --infStreams cannot be 0
          --infStreams=65 => from 1 to 64
          --traffic=t --maxProfiles=0 => --maxProfiles cannot be 0
          --maxComputeLatency=0 => above 0
          --rankBy=speed => median, p99 or throughput
          --maxProfiles=2 => Add --traffic
          --traffic=t --shapes=x:1 => Leave out one
          --traffic=t --exportResult=t => --traffic and --exportResult both name
          --traffic=t --maxProfiles=1 --profile=0 --optShapes=x:1 --profile=1 --optShapes=x:2 => gives 2 profiles
          """)
  void aClashIsRefused(String flags, String message) {
    assertThatThrownBy(() -> parse(flags).timing())
        .isInstanceOf(BadRequestException.class)
        .hasMessageContaining(message);
  }

  @Test
  void onlyWholeProfilesLeaveNothingToDivide() {
    String flags = "--traffic=t --maxProfiles=2 --minShapes=x:1 --maxShapes=x:9";

    assertThat(parse(flags).notes()).isEmpty();
    assertThat(parse(flags + " --optShapes=x:2").notes())
        .singleElement()
        .asString()
        .startsWith("--maxProfiles is ignored");
  }
}
