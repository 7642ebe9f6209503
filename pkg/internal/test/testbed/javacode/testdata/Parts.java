import java.util.Collection;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.pulsar.functions.api.Context;
import org.apache.pulsar.functions.api.Function;
import org.apache.pulsar.functions.api.Record;
import org.apache.pulsar.functions.api.SerDe;
import org.apache.pulsar.functions.api.WindowContext;
import org.apache.pulsar.functions.api.WindowFunction;
import org.apache.pulsar.io.core.BatchSource;
import org.apache.pulsar.io.core.SourceContext;

/** Classes that some fields have to name before the worker takes them. */
public class Parts {
    public static class Plain implements SerDe<String> {
        public String deserialize(byte[] input) { return new String(input); }
        public byte[] serialize(String input) { return input.getBytes(); }
    }

    public static class OtherPlain extends Plain implements SerDe<String> {}

    public static class Count implements WindowFunction<String, String> {
        public String process(Collection<Record<String>> window, WindowContext context) { return "" + window.size(); }
    }

    public static class Mapper implements Function<String, Record<String>> {
        public Record<String> process(String input, Context context) { return () -> input; }
    }

    public static class OtherMapper extends Mapper implements Function<String, Record<String>> {}
    public static class BaseMapper extends Mapper implements Function<String, Record<String>> {}

    public static class Batch implements BatchSource<String> {
        public void open(Map<String, Object> config, SourceContext context) {}
        public void discover(Consumer<byte[]> tasks) {}
        public void prepare(byte[] task) {}
        public Record<String> readNext() { return null; }
        public void close() {}
    }
}
