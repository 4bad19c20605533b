import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.output.NestedMultiOutput;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.data.redis.connection.lettuce.LettuceConnection;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.RedisTemplate;
import org.springframework.data.redis.core.StringRedisTemplate;

/** The calls of a check-in page with Spring Data Redis on Lettuce. The argument is the server's URL. */
public class WithSpring {
    static final String PATTERN = "example:{app}:%F";
    static final String STREAM = "example:{app}:rewards";

    /** Always replies with a List: one value is a List of one, and a map has names and values in turn. */
    static List<?> signin(RedisTemplate<?, ?> template, String command, Object... arguments) {
        // These bytes pass by the template's serializers, whichever it has.
        byte[][] words = Stream.concat(Stream.of(PATTERN), Stream.of(arguments))
                .map(word -> word.toString().getBytes(StandardCharsets.UTF_8))
                .toArray(byte[][]::new);
        // Only Lettuce's own connection can be told how to read a reply, and the template's callbacks get a wrapper.
        try (var connection = (LettuceConnection) template.getRequiredConnectionFactory().getConnection()) {
            return (List<?>) connection.execute("SIGNIN." + command, new NestedMultiOutput<>(StringCodec.UTF8), words);
        }
    }

    public static void main(String[] args) {
        // Spring Boot makes the factory and the template for you.
        var factory = new LettuceConnectionFactory(LettuceConnectionFactory.createRedisConfiguration(args[0]));
        factory.afterPropertiesSet();
        var template = new StringRedisTemplate(factory);

        signin(template, "DEFINE", "IDS", "example:{app}:ids", "TZ", "Asia/Shanghai");
        List<?> checkIn = signin(template, "CHECKIN", "USER", "ann", "WITHSTREAK", "LOG", STREAM);
        long streak = (Long) signin(template, "STREAK", "USER", "ann", "GRACE").get(0);
        List<?> days = signin(template, "CALENDAR", "this-month", "this-month", "USER", "ann");
        List<?> board = signin(template, "TOP", 10, "GRACE");
        System.out.printf("new %d, streak %d, days %s, board %s%n", checkIn.get(1), streak, days, board);
        factory.destroy();
    }
}
