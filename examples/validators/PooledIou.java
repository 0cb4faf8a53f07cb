import dev.routetuner.validator.spi.Answer;
import dev.routetuner.validator.spi.DataSetValidator;
import dev.routetuner.validator.spi.PairView;
import dev.routetuner.validator.spi.TensorView;
import java.util.List;
import java.util.Map;

/** The intersection over union of the masks, pooled over the data set, must reach a minimum. */
public final class PooledIou implements DataSetValidator {
  @Override
  public String name() {
    return "pooled-iou";
  }

  @Override
  public void checkParameters(Map<String, String> parameters) {
    if (!parameters.getOrDefault("min", "").matches("0\\.[0-9]+|1")) {
      throw new IllegalArgumentException("Give min a share, as in pooled-iou:min=0.98.");
    }
  }

  @Override
  public Answer judge(List<PairView> pairs, Map<String, String> parameters) {
    long both = 0;
    long either = 0;
    for (PairView pair : pairs) {
      for (TensorView reference : pair.references().values()) {
        TensorView output = pair.outputs().get(reference.name());
        for (long i = 0; i < reference.size(); i++) {
          boolean found = output.getDouble(i) > 0.5;
          boolean expected = reference.getDouble(i) > 0.5;
          both += found && expected ? 1 : 0;
          either += found || expected ? 1 : 0;
        }
      }
    }
    double iou = either == 0 ? 1 : (double) both / either;
    return new Answer(iou >= Double.parseDouble(parameters.get("min")), iou, "IoU is " + iou);
  }
}
