package dev.routetuner.ops.receipt;

import dev.routetuner.common.request.Accuracy;
import dev.routetuner.validator.builtin.BuiltIns;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Keeps credentials out of a receipt, which is meant to be passed on. */
final class Secrets {
  static final String WITHHELD = "<withheld>";

  private static final Pattern SECRET_KEY =
      Pattern.compile(
          "(?i).*(pass(word|wd|phrase)?|secret|token|key|credentials?|auth(orization)?)");
  private static final Pattern PARAMETER = Pattern.compile("(?<=[:,])([^:,=]+)=([^,]*)");
  private static final Pattern USER = Pattern.compile("://.*@");
  private static final Pattern QUERY = Pattern.compile("(://[^?]*\\?).*");

  private Secrets() {}

  /** A command line without the user and query of any address, or secret validator parameters. */
  static List<String> scrub(List<String> arguments) {
    List<String> clean = new ArrayList<>();
    String flag = "--validator";
    String previous = "";
    for (String argument : arguments) {
      boolean joined = argument.startsWith(flag + "=");
      if (joined || previous.equals(flag)) {
        String name = argument.substring(joined ? flag.length() + 1 : 0).split(":", 2)[0];
        clean.add(
            PARAMETER
                .matcher(argument)
                .replaceAll(
                    found ->
                        Matcher.quoteReplacement(
                            found.group(1) + "=" + value(name, found.group(1), found.group(2)))));
      } else {
        clean.add(withoutCredentials(argument));
      }
      previous = argument;
    }
    return clean;
  }

  static Map<String, String> scrub(Accuracy.ValidatorChoice choice) {
    Map<String, String> clean = new LinkedHashMap<>();
    choice.parameters().forEach((key, value) -> clean.put(key, value(choice.name(), key, value)));
    return clean;
  }

  /** The keys of a built-in validator may be the names of outputs, such as {@code next_token}. */
  private static String value(String validator, String key, String value) {
    boolean secret =
        SECRET_KEY.matcher(key.strip()).matches() || !withoutCredentials(value).equals(value);
    return secret && !BuiltIns.has(validator) ? WITHHELD : value;
  }

  private static String withoutCredentials(String text) {
    return QUERY
        .matcher(USER.matcher(text).replaceFirst("://" + WITHHELD + "@"))
        .replaceFirst("$1" + WITHHELD);
  }
}
