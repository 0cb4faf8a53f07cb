package dev.routetuner.validator;

import static java.util.Objects.requireNonNull;

import dev.routetuner.common.artifact.ArtifactStore;
import dev.routetuner.common.artifact.Names;
import dev.routetuner.common.error.BadRequestException;
import dev.routetuner.common.error.Errors;
import dev.routetuner.common.error.MachineException;
import dev.routetuner.common.onnx.ModelSignature.Port;
import dev.routetuner.common.request.Accuracy;
import dev.routetuner.common.request.Accuracy.ValidatorChoice;
import dev.routetuner.common.request.Pair;
import dev.routetuner.common.tensor.Tensor;
import dev.routetuner.common.work.BuildReport;
import dev.routetuner.common.work.Built;
import dev.routetuner.common.work.Verdict;
import dev.routetuner.common.work.Verdict.Check;
import dev.routetuner.common.work.Verdict.Judgement;
import dev.routetuner.common.work.Workload;
import dev.routetuner.validator.builtin.BuiltIns;
import dev.routetuner.validator.command.CommandValidator;
import dev.routetuner.validator.spi.Answer;
import dev.routetuner.validator.spi.DataSetValidator;
import dev.routetuner.validator.spi.PairValidator;
import dev.routetuner.validator.spi.PairView;
import dev.routetuner.validator.spi.Validator;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The validators that the operator has installed, which requests pick by name. */
public final class Validators {
  private static final Logger LOG = LoggerFactory.getLogger(Validators.class);
  private static final Duration CHECK_TIME_OUT = Duration.ofSeconds(10);

  private final Map<String, Guard> installed = new LinkedHashMap<>();

  Validators(List<Validator> added) {
    BuiltIns.all().forEach(this::add);
    added.forEach(this::add);
  }

  /**
   * Installs the built-in validators, those in the jars of a folder, and programs by name.
   *
   * @throws BadRequestException if one is broken, or two have the same name
   */
  public static Validators install(@Nullable Path jarFolder, Map<String, String> commands) {
    List<Validator> added = new ArrayList<>();
    if (jarFolder != null) {
      added.addAll(PluginJars.load(jarFolder));
    }
    commands.forEach((name, program) -> added.add(new CommandValidator(name, program)));
    return new Validators(added);
  }

  private void add(Validator validator) {
    String type = validator.getClass().getName();
    String name;
    try {
      name = requireNonNull(validator.name(), "its name is null");
    } catch (RuntimeException | LinkageError e) {
      throw new BadRequestException(
          "The validator %s is broken: %s. Mend or remove its jar.".formatted(type, e), e);
    }
    Names.requireSafe("validator name", name);
    if (validator instanceof PairValidator && validator instanceof DataSetValidator) {
      throw new BadRequestException(
          "The validator %s is both a PairValidator and a DataSetValidator. Implement only one."
              .formatted(type));
    }
    if (name.equals(Judge.STRUCTURE)
        || installed.putIfAbsent(name, new Guard(name, validator)) != null) {
      throw new BadRequestException(
          "The validator name '%s' is taken. Give %s another."
              .formatted(name, validator instanceof CommandValidator ? "the command" : type));
    }
  }

  /** The installed names, the built-in ones first. */
  public List<String> names() {
    return List.copyOf(installed.keySet());
  }

  /**
   * Checks a request before anything is built.
   *
   * @throws BadRequestException for an unknown loss or validator, or a bad number or parameter
   */
  public void check(Accuracy accuracy) {
    try {
      Judge.limitOf(accuracy);
    } catch (IllegalArgumentException e) {
      throw new BadRequestException("The accuracy flags are wrong. " + Errors.describe(e), e);
    }
    for (ValidatorChoice choice : accuracy.validators()) {
      Guard guard = installed.get(choice.name());
      if (guard == null) {
        throw new BadRequestException(
            "No validator '%s' is installed. %s"
                .formatted(choice.name(), Errors.suggest(choice.name(), names())));
      }
      try {
        guard.checkParameters(Collections.unmodifiableMap(choice.parameters()), CHECK_TIME_OUT);
      } catch (Guard.NoAnswerException e) {
        throw new BadRequestException(
            e.getCause() instanceof IllegalArgumentException refusal
                ? refused(choice, refusal)
                : "The validator '%s', asked to check its parameters, %s"
                    .formatted(choice.name(), e.getMessage()),
            e);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new MachineException("Interrupted while checking the validators.", e);
      }
    }
  }

  /**
   * Checks what a workload asks of the built-in validators, which needs no installed ones.
   *
   * @param outputs the model's outputs, all of which the oracle gives
   * @throws BadRequestException for a bad parameter, or an output that will have no reference or
   *     does not fit
   */
  public static void checkBuiltIns(Workload workload, List<Port> outputs) {
    List<Port> referenced =
        outputs.stream()
            .filter(
                output -> workload.pairs().stream().anyMatch(pair -> hasReference(pair, output)))
            .toList();
    for (ValidatorChoice choice : workload.accuracy().validators()) {
      try {
        BuiltIns.check(choice.name(), choice.parameters(), referenced);
      } catch (IllegalArgumentException e) {
        throw new BadRequestException(refused(choice, e), e);
      }
    }
  }

  private static boolean hasReference(Pair pair, Port output) {
    return pair.references().isEmpty()
        || pair.references().stream().map(Tensor::name).anyMatch(output.name()::equals);
  }

  private static String refused(ValidatorChoice choice, IllegalArgumentException why) {
    return "The validator '%s' refuses its parameters. %s"
        .formatted(choice.name(), Errors.describe(why));
  }

  /** Judges one build outside a job, just as the service does. Its accuracy must be checked. */
  public Verdict judge(BuildReport report, Built built, ArtifactStore store, Duration timeOut)
      throws IOException, InterruptedException {
    return new Judge(store, this, timeOut).judge(report, built);
  }

  int stuckCalls() {
    return installed.values().stream().mapToInt(Guard::stuckCalls).sum();
  }

  /** Asks one validator. Whatever goes wrong with it gives {@link Judgement#ERROR}. */
  Check run(ValidatorChoice choice, List<PairView> pairs, Duration timeOut)
      throws InterruptedException {
    String name = choice.name();
    Guard guard = installed.get(name);
    if (guard == null) {
      return new Check(name, Judgement.ERROR, null, "is not installed");
    }
    Map<String, String> parameters = Collections.unmodifiableMap(choice.parameters());
    try {
      guard.checkParameters(parameters, timeOut);
      Answer answer =
          guard.validator() instanceof DataSetValidator whole
              ? guard.call(() -> whole.judge(pairs, parameters), timeOut)
              : pairByPair(guard, pairs, parameters, timeOut);
      return new Check(
          name,
          answer.passed() ? Judgement.PASSED : Judgement.INACCURATE,
          answer.score(),
          Reasons.bounded(answer.reason()));
    } catch (Guard.NoAnswerException e) {
      LOG.debug("The validator '{}' gave no answer", name, e);
      return new Check(name, Judgement.ERROR, null, Reasons.bounded(Errors.describe(e)));
    }
  }

  /** The highest score, with the reason of the first pair that fails or else of the last. */
  private static Answer pairByPair(
      Guard guard, List<PairView> pairs, Map<String, String> parameters, Duration timeOut)
      throws Guard.NoAnswerException, InterruptedException {
    PairValidator validator = (PairValidator) guard.validator();
    boolean passed = true;
    Double highest = null;
    String reason = "";
    for (PairView pair : pairs) {
      Answer answer = guard.call(() -> validator.judge(pair, parameters), timeOut);
      Double score = answer.score();
      if (score != null && (highest == null || score > highest)) {
        highest = score;
      }
      if (passed) {
        passed = answer.passed();
        reason = answer.reason();
        if (!passed && pairs.size() > 1) {
          reason += " (pair " + pair.index() + ")";
        }
      }
    }
    return new Answer(passed, highest, reason);
  }
}
