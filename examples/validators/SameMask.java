import dev.routetuner.validator.spi.Answer;
import dev.routetuner.validator.spi.PairValidator;
import dev.routetuner.validator.spi.PairView;
import dev.routetuner.validator.spi.TensorView;
import java.util.Map;

/** Every element must be on the same side of a cut-off as its reference. */
public final class SameMask implements PairValidator {
  @Override
  public String name() {
    return "same-mask";
  }

  @Override
  public Answer judge(PairView pair, Map<String, String> parameters) {
    double cutOff = Double.parseDouble(parameters.getOrDefault("cutOff", "0.5"));
    long flipped = 0;
    for (TensorView reference : pair.references().values()) {
      TensorView output = pair.outputs().get(reference.name());
      for (long i = 0; i < reference.size(); i++) {
        if ((output.getDouble(i) > cutOff) != (reference.getDouble(i) > cutOff)) {
          flipped++;
        }
      }
    }
    return new Answer(flipped == 0, (double) flipped, "flipped elements: " + flipped);
  }
}
