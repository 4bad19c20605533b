import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.commands.ProtocolCommand;

/** The calls of a check-in page with Jedis. The argument is the server's URL. */
public class WithJedis {
    static final String PATTERN = "example:{app}:%F";
    static final String STREAM = "example:{app}:rewards";

    /** Replies with a Long, a String, null or a List of those. A map is a List of names and values in turn. */
    static Object signin(UnifiedJedis jedis, String command, Object... arguments) {
        ProtocolCommand name = () -> ("SIGNIN." + command).getBytes(StandardCharsets.UTF_8);
        String[] words = Stream.concat(Stream.of(PATTERN), Stream.of(arguments))
                .map(Object::toString)
                .toArray(String[]::new);
        // A cluster client finds the node by the first argument here, which is not sent.
        return decode(jedis.sendCommand(PATTERN, name, words));
    }

    /** Turns bytes into text, and the entries of a RESP3 map into the flat list that RESP2 gives. */
    static Object decode(Object reply) {
        if (reply instanceof List<?> items) {
            return items.stream().flatMap(WithJedis::flatten).map(WithJedis::decode).toList();
        }
        return reply instanceof byte[] bytes ? new String(bytes, StandardCharsets.UTF_8) : reply;
    }

    static Stream<Object> flatten(Object item) {
        return item instanceof Map.Entry<?, ?> entry ? Stream.of(entry.getKey(), entry.getValue()) : Stream.of(item);
    }

    public static void main(String[] args) {
        try (UnifiedJedis jedis = RedisClient.create(URI.create(args[0]))) {
            signin(jedis, "DEFINE", "IDS", "example:{app}:ids", "TZ", "Asia/Shanghai");
            List<?> checkIn = (List<?>) signin(jedis, "CHECKIN", "USER", "ann", "WITHSTREAK", "LOG", STREAM);
            long streak = (Long) signin(jedis, "STREAK", "USER", "ann", "GRACE");
            List<?> days = (List<?>) signin(jedis, "CALENDAR", "this-month", "this-month", "USER", "ann");
            List<?> board = (List<?>) signin(jedis, "TOP", 10, "GRACE");
            System.out.printf("new %d, streak %d, days %s, board %s%n", checkIn.get(1), streak, days, board);
        }
    }
}
