package dev.routetuner.core.trial;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.routetuner.core.data.Median;
import dev.routetuner.core.request.Part;
import dev.routetuner.core.space.Route;
import dev.routetuner.core.trial.Verdict.Judgement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a job's log says of one candidate. Only the fold changes it. */
public final class Trial {
  /** How far a trial has come. */
  public enum State {
    /** It has no outcome: it is running, or was never tried. */
    OPEN,
    VALID,
    /** It gave an engine that did not pass. */
    INACCURATE,
    /** It crashed, timed out or was refused. */
    FAILED
  }

  private final Candidate candidate;
  private final int phase;
  private final int order;
  private final Map<Part, Evaluation> evaluations = new EnumMap<>(Part.class);
  private final LoadTimings loads = new LoadTimings();
  private @Nullable Route route;
  private @Nullable Route changes;
  private @Nullable Built built;
  private @Nullable Verdict verdict;
  private @Nullable Failure failure;
  private @Nullable Latency latency;
  private final List<Double> scores = new ArrayList<>(1);
  private double score = Double.NaN;
  private int timings;
  private Map<String, Double> timeShares = Map.of();
  private @Nullable Trial sameEngineAs;

  Trial(Candidate candidate, int phase, int order) {
    this.candidate = candidate;
    this.phase = phase;
    this.order = order;
  }

  /** What stands for a route that is in no plan. */
  public static Trial untried(Route route) {
    Trial trial = new Trial(new Candidate("", null, "", "", List.of()), -1, -1);
    trial.route = route;
    return trial;
  }

  public Candidate candidate() {
    return candidate;
  }

  public String id() {
    return candidate.id();
  }

  /** Its route as the search spelled it. */
  public Route route() {
    if (route == null) {
      route = Route.parse(candidate.route());
    }
    return route;
  }

  /** The part of its route that differs from the defaults. */
  public Route changes() {
    if (changes == null) {
      changes = Route.parse(candidate.changes());
    }
    return changes;
  }

  public int phase() {
    return phase;
  }

  /** Its place among all of the job's candidates. */
  public int order() {
    return order;
  }

  /** Whether this is the default route, against which the others are compared. */
  public boolean baseline() {
    return order == 0 && candidate.changes().isEmpty();
  }

  /** Whether it builds an earlier trial's route again, with profiles of its own. */
  public boolean reprofiled() {
    return !candidate.profiles().isEmpty();
  }

  /** Its engine's timings under other loads than the one at which routes are compared. */
  public LoadTimings loads() {
    return loads;
  }

  public @Nullable Built built() {
    return built;
  }

  /** The verdict on the pairs and the screen, unless the search part has overturned it. */
  public @Nullable Verdict verdict() {
    return verdict;
  }

  /** What the search part or the held-out part of the data set said; null if it was not asked. */
  public @Nullable Evaluation evaluation(Part part) {
    return evaluations.get(part);
  }

  public boolean passed(Part part) {
    Evaluation evaluation = evaluations.get(part);
    return evaluation != null && evaluation.passed();
  }

  /**
   * Whether the search part did not show its limit, so that the held-out samples may well reject
   * it.
   */
  public boolean limitInDoubt() {
    Evaluation searched = evaluation(Part.SEARCH);
    return searched != null && !searched.shown();
  }

  /** Whether the part has judged it, and did not pass it. */
  public boolean failedOn(Part part) {
    return evaluations.containsKey(part) && !passed(part);
  }

  /** Why its build, its timing or its run on the search part failed. */
  public @Nullable Failure failure() {
    return failure;
  }

  public boolean failedAs(FailureKind kind) {
    return failure != null && failure.kind() == kind;
  }

  public @Nullable Latency latency() {
    return latency;
  }

  /** The candidate with an equal fingerprint whose timing this one shares. */
  public @Nullable Trial sameEngineAs() {
    return sameEngineAs;
  }

  /** The trial that stands for its engine: itself, unless another has the same. */
  public Trial leader() {
    return sameEngineAs == null ? this : sameEngineAs.leader();
  }

  /** Equal for equal engines; null without an engine that works. */
  public @Nullable String fingerprint() {
    return built == null || failure != null ? null : engine().fingerprint();
  }

  public boolean hasEngineOf(Trial other) {
    return fingerprint() != null && Objects.equals(fingerprint(), other.fingerprint());
  }

  public State state() {
    if (!settled()) {
      return State.OPEN;
    }
    if (failure != null) {
      return State.FAILED;
    }
    return valid() ? State.VALID : State.INACCURATE;
  }

  /** Whether it has an engine that may win. */
  public boolean valid() {
    return failure == null && built != null && verdict != null && verdict.judgement().eligible();
  }

  /**
   * Whether it gets a timing. One that only misses the threshold does too, so that the user can see
   * what a looser threshold would buy.
   */
  public boolean worthTiming() {
    return valid() || (failure == null && verdict != null && verdict.restsOnLosses());
  }

  /** Whether nothing more is to be learnt of it before the final. */
  public boolean settled() {
    return failure != null || latency != null || (built != null && !worthTiming());
  }

  /** The outcome in a word, as results and metrics spell it. */
  public String outcome() {
    if (failure != null) {
      return failure.kind().label();
    }
    if (built == null) {
      return "not-built";
    }
    if (valid()) {
      return latency == null ? "not-timed" : "valid";
    }
    return verdict != null && verdict.judgement() == Judgement.INACCURATE
        ? "inaccurate"
        : "validator-error";
  }

  /** Why it cannot win; null if it can, or if that is still open. */
  public @Nullable String reason() {
    if (failure != null) {
      return failure.message();
    }
    if (built == null || valid()) {
      return null;
    }
    return verdict == null ? "the engine has no verdict" : verdict.reason();
  }

  /** The engine of a candidate that was built. */
  public Engine engine() {
    return requireNonNull(built).engine();
  }

  /** How long its build took; 0 without an engine. */
  public double buildSeconds() {
    return built == null ? 0 : built.seconds();
  }

  /** The worst of its outputs' losses in the search; 0 if none was computed. */
  public double loss() {
    Evaluation searched = evaluations.get(Part.SEARCH);
    return Stream.of(verdict, searched == null ? null : searched.verdict())
        .filter(Objects::nonNull)
        .flatMap(each -> each.losses().values().stream())
        .reduce(0.0, Math::max);
  }

  /**
   * The median of the {@link Objective}'s scores of its engine's timings in the search; NaN without
   * one.
   */
  public double ms() {
    return latency == null ? Double.NaN : leader().score;
  }

  /** The score of each of its engine's timings. */
  public List<Double> scores() {
    return Collections.unmodifiableList(leader().scores);
  }

  /** How often its engine was to be timed, whether or not that worked. */
  public int timings() {
    return leader().timings;
  }

  /** By {@link LayerKind#label}, the share of its engine's time; empty if that was not profiled. */
  public Map<String, Double> timeShares() {
    return leader().timeShares;
  }

  /** Whether it has a time that can be compared, as one that only missed the threshold has too. */
  public boolean hasTime() {
    return ms() > 0 && Double.isFinite(ms());
  }

  public boolean validAndTimed() {
    return valid() && hasTime();
  }

  /** The logarithm of its time, in which gains add up; infinite if it has none. */
  public double cost() {
    return hasTime() ? Math.log(ms()) : Double.POSITIVE_INFINITY;
  }

  /** How many knobs its route changes. */
  public long length() {
    return candidate.changes().chars().filter(letter -> letter == '=').count();
  }

  void judged(Built built, @Nullable Verdict verdict) {
    this.built = built;
    this.verdict = verdict;
  }

  void evaluated(Part part, Evaluation evaluation) {
    evaluations.put(part, evaluation);
  }

  void failed(Failure failure) {
    this.failure = failure;
  }

  /** Takes a timing. Its {@link #latency} stays the first, which the cache file has. */
  void timed(Latency latency, double newScore) {
    this.latency = requireNonNullElse(this.latency, latency);
    timings++;
    scores.add(newScore);
    score = Median.of(scores.stream().mapToDouble(Double::doubleValue));
  }

  void notTimedAgain() {
    timings++;
  }

  void shareTimingsOf(Trial leader) {
    latency = leader.latency;
    scores.addAll(leader.scores);
    score = leader.score;
    timings = leader.timings;
    timeShares = leader.timeShares;
  }

  void profiled(Map<String, Double> shares) {
    timeShares = shares;
  }

  void follow(@Nullable Trial leader) {
    sameEngineAs = leader;
  }
}
