import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import org.apache.pulsar.client.api.v5.PulsarClient;
import org.apache.pulsar.client.api.v5.auth.AuthenticationFactory;
import org.apache.pulsar.client.api.v5.schema.Schema;

/** Carries out one command for each line of standard input, and answers each with a line that starts with "reply". */
public class ScalableClient {
    private static final List<AutoCloseable> connected = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        var client = PulsarClient.builder().serviceUrl(args[0]).authentication(AuthenticationFactory.token(args[1])).build();
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            try {
                run(client, line.split(" "));
                System.out.println("reply ok");
            } catch (Exception e) {
                System.out.println("reply " + e.toString().replace('\n', ' '));
            }
        }
        System.exit(0);
    }

    private static void run(PulsarClient client, String[] words) throws Exception {
        switch (words[0]) {
            case "send" -> {
                try (var producer = client.newProducer(Schema.bytes()).topic(words[1]).create()) {
                    for (int i = 0; i < Integer.parseInt(words[2]); i++) {
                        producer.newMessage().key("key-" + i).value(new byte[1000]).send();
                    }
                }
            }
            case "drain" -> {
                // The consumer stays, because acknowledgements are sent in the background and nothing waits for them.
                var consumer = client.newQueueConsumer(Schema.bytes()).topic(words[1]).subscriptionName(words[2]).subscribe();
                connected.add(consumer);
                for (int i = 0; i < Integer.parseInt(words[3]); i++) {
                    consumer.acknowledge(consumer.receive().id());
                }
            }
            case "producer" -> {
                var producer = client.newProducer(Schema.bytes()).topic(words[1]).create();
                connected.add(producer);
                // A producer connects to a segment only when it first sends to it.
                producer.newMessage().key("key").value(new byte[1000]).send();
            }
            case "queue" -> connected.add(client.newQueueConsumer(Schema.bytes()).topic(words[1]).subscriptionName(words[2]).subscribe());
            case "stream" -> connected.add(client.newStreamConsumer(Schema.bytes()).topic(words[1]).subscriptionName(words[2]).subscribe());
            case "close" -> connected.removeLast().close();
            case "disconnect" -> {
                while (!connected.isEmpty()) {
                    connected.remove(0).close();
                }
            }
            default -> throw new IllegalArgumentException(words[0]);
        }
    }
}
