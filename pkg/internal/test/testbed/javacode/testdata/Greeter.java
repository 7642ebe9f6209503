import java.util.Map;
import org.apache.pulsar.functions.api.Record;
import org.apache.pulsar.io.core.Source;
import org.apache.pulsar.io.core.SourceContext;

/** Emits the configured greeting, if there is one, five times a second. */
public class Greeter implements Source<String> {
    private Object greeting;

    @Override
    public void open(Map<String, Object> config, SourceContext context) {
        greeting = config.get("greeting");
    }

    @Override
    public Record<String> read() throws Exception {
        Thread.sleep(greeting == null ? Long.MAX_VALUE : 200);
        return greeting::toString;
    }

    @Override
    public void close() {}

    /** The same under other names. */
    public static class A extends Greeter implements Source<String> {}
    public static class B extends Greeter implements Source<String> {}
}
