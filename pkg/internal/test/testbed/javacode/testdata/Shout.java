import org.apache.pulsar.functions.api.Context;
import org.apache.pulsar.functions.api.Function;

/** Answers with the input in upper case, the configured suffix and the jar's edition. */
public class Shout implements Function<String, String> {
    @Override
    public String process(String input, Context context) throws Exception {
        try (var edition = Shout.class.getResourceAsStream("/edition")) {
            return input.toUpperCase() + context.getUserConfigValueOrDefault("suffix", "") + " " + new String(edition.readAllBytes());
        }
    }

    /** The same under other names. */
    public static class A extends Shout implements Function<String, String> {}
    public static class B extends Shout implements Function<String, String> {}
}
