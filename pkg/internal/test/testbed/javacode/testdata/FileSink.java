import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.pulsar.functions.api.Record;
import org.apache.pulsar.io.core.Sink;
import org.apache.pulsar.io.core.SinkContext;

/** Keeps the last message in the configured file. */
public class FileSink implements Sink<String> {
    private Object file;

    @Override
    public void open(Map<String, Object> config, SinkContext context) {
        file = config.get("file");
    }

    @Override
    public void write(Record<String> record) throws Exception {
        Files.writeString(Path.of(file.toString()), record.getValue());
        record.ack();
    }

    @Override
    public void close() {}

    /** The same under other names. */
    public static class A extends FileSink implements Sink<String> {}
    public static class B extends FileSink implements Sink<String> {}
}
