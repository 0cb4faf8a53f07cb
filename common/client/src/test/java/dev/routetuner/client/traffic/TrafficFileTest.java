package dev.routetuner.client.traffic;

import static java.nio.charset.StandardCharsets.UTF_16;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.routetuner.core.data.ElementType;
import dev.routetuner.core.error.BadRequestException;
import dev.routetuner.core.request.Serving.TrafficShape;
import dev.routetuner.onnx.io.ModelSignature;
import dev.routetuner.onnx.io.ModelSignature.Port;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TrafficFileTest {
  private static final ModelSignature TEXT =
      model(port("input_ids", "batch", "seq"), port("mask", "batch", "seq"), port("scale", 1));

  @TempDir Path folder;
  private final List<String> warnings = new ArrayList<>();

  private static ModelSignature model(Port... inputs) {
    return new ModelSignature(List.of(inputs), List.of(), List.of());
  }

  private static Port port(String name, Object... dims) {
    return new Port(
        name,
        ElementType.FP32,
        Stream.of(dims).map(dim -> dim instanceof Integer size ? (long) size : -1L).toList(),
        Stream.of(dims).map(dim -> dim instanceof String symbol ? symbol : "").toList(),
        true);
  }

  private List<TrafficShape> read(ModelSignature model, String text) throws IOException {
    return TrafficFile.read(Files.writeString(folder.resolve("t.csv"), text), model, warnings::add);
  }

  private static Map<String, List<Long>> text(long batch, long length) {
    return Map.of("input_ids", List.of(batch, length), "mask", List.of(batch, length));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "batch,seq,weight\n1,32,3\n8,1024,1\n",
        "input_ids,weight\n8x1024,0.25\n1x32,0.75",
        "input_ids,mask,batch\n1x32,1x32,1\n8x1024,8x1024,8\n1x32,1x32,1\n1x32,1x32,1\n",
        "\uFEFF\"Batch\";\"SEQ\";\"Weight\"\r\n1;32;0,75\r\n8;1.024;0,25\r\n",
        "Traffic of \"March, by batch\n\n,,\nbatch,seq,weight,,\n\n1,32,75%,,\n,,\n8,\"1,024\",25 %\n\n",
        "sep=;\nInput IDs;weight (%)\n1 \u00d7 32;75\n8X1024;25\n",
        "weight\tinput_ids\r\"3,000,000\"\t[1, 32]\r1 000 000\ttorch.Size([8, 1024])\r",
        "# batch, seq, weight\n1.0, 32.0, 3.0\n# later\n8.000000e+00, 1.024000e+03, 1e0\n",
        "batch|seq|weight\n1|32|2\nbatch|seq|weight\n8|1024|1\n1|32|1\n"
      })
  void aFileAsPeopleSaveItReadsTheSame(String text) throws IOException {
    assertThat(read(TEXT, text))
        .containsExactly(
            new TrafficShape(text(1, 32), 0.75, Map.of(), Map.of()),
            new TrafficShape(text(8, 1024), 0.25, Map.of(), Map.of()));
    assertThat(warnings).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiterString = " => ",
      quoteCharacter = '`',
      textBlock =
          """
          `` => is empty => batch,seq,weight
          batch,seq/ => has a header and no request => Add a row
          batch,seq,weight/1,2,0 => has no weight above 0 => --traffic
          Title//batch,sequence/1,2 => Line 3 => no column for seq, and the model has no sequence
          1,32/8,128 => Line 1 => as in batch,seq,weight
          batch,seq,count/1,2,3 => Line 1 => 'count' may be the weight
          batch,seq,weight,Weight/1,2,3,4 => Line 1 => two columns named weight
          Title/batch,seq/1,2//1,-2/1,2 => Line 5 => seq is '-2'
          batch,seq/1,2.5 => Line 2 => whole number
          batch,seq/1,1.000 => Line 2 => plain digits
          batch,seq/1,99999999999 => Line 2 => to 2147483647
          batch,seq/1,2/1 => Line 3 => seq is empty
          batch,seq,weight/1,2,0,5 => Line 2 => 4 cells, and the header has 3
          batch,seq,weight/1,2,-1 => Line 2 => weight is '-1'
          batch,seq,weight/1,2,NaN => Line 2 => weight is 'NaN'
          batch,seq,weight/1,2, => Line 2 => weight is empty
          batch;seq;weight/1;2;1.250 => Line 2 => write 1250, or 1.2500
          batch,seq,weight/1,2,"1,250" => Line 2 => a thousand times
          batch,seq,weight/1,2,3/Total,,3 => Line 3 => batch is 'Total'
          input_ids/8x => Line 2 => joined by x
          input_ids/8x128x1 => Line 2 => The model takes [batch, seq]
          input_ids,mask/8x128,8x64 => Line 2 => seq is both 128 and 64
          batch,seq,note/1,2,a/1,2,"b/1,2,c => Line 3 => a quote is never closed
          """)
  void aWrongFileIsRefusedWithItsLine(String lines, String where, String why) {
    assertThatThrownBy(() -> read(TEXT, lines.replace('/', '\n')))
        .isInstanceOf(BadRequestException.class)
        .hasMessageContainingAll("t.csv", where, why);
  }

  @Test
  void aFileThatIsNoUtf8SaysSo() throws IOException {
    Path file = Files.writeString(folder.resolve("t.csv"), "batch,seq\n1,2\n", UTF_16);

    assertThatThrownBy(() -> TrafficFile.read(file, TEXT, warnings::add))
        .hasMessageContaining("Save it as a CSV file in UTF-8");
  }

  @Test
  void otherColumnsOfALogAreNamedAndSkipped() throws IOException {
    assertThat(read(TEXT, "time,batch,query,seq\n9:00,1,\"a,\nb\",32\n#7,1,\"5\" wide,32\n"))
        .containsExactly(new TrafficShape(text(1, 32), 1, Map.of(), Map.of()));
    assertThat(warnings).singleElement().asString().endsWith("are not read: time, query.");
  }

  @Test
  void dimensionsWithoutANameAreSetByTheirInputAlone() throws IOException {
    ModelSignature images = model(port("image", "n", 3, "?", "?"), port("size", "n", 2));

    assertThat(read(images, "image\n2x3x480x640").get(0).shapes())
        .isEqualTo(Map.of("image", List.of(2L, 3L, 480L, 640L), "size", List.of(2L, 2L)));
    assertThatThrownBy(() -> read(images, "n\n2")).hasMessageContaining("no column for image");
    assertThatThrownBy(() -> read(images, "image\n2x1x4x4")).hasMessageContaining("fixed ones");
    assertThatThrownBy(() -> read(model(port("x", 1)), "x\n1")).hasMessageContaining("no dynamic");
  }

  @Test
  void namesThatDifferOnlyInCaseMustBeExact() throws IOException {
    ModelSignature model = model(port("x", "len", "LEN"));

    assertThat(read(model, "LEN,len\n1,2").get(0).shapes()).containsValue(List.of(2L, 1L));
    assertThatThrownBy(() -> read(model, "Len,LEN\n1,2")).hasMessageContaining("Spell it exactly");
  }

  @Test
  void aLongLogKeepsItsLeastAndGreatest() throws IOException {
    List<TrafficShape> shapes =
        read(
            TEXT,
            IntStream.rangeClosed(5, 500)
                .mapToObj(length -> "2," + length)
                .collect(Collectors.joining("\n", "batch,seq\n", "")));

    assertThat(shapes).hasSize(8);
    assertThat(shapes.get(0).least()).isEqualTo(text(2, 5));
    assertThat(shapes.get(7).greatest()).isEqualTo(text(2, 500));
  }
}
