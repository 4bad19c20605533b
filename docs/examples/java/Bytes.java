import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.util.BitSet;
import java.util.HexFormat;

/** Where Java's bytes are not the server's. It needs only a JDK: java Bytes.java */
public class Bytes {
    /** Mirrors each byte, which turns the bytes of a BitSet into the server's, and back. */
    static byte[] mirror(byte[] bytes) {
        byte[] mirrored = new byte[bytes.length];
        for (int index = 0; index < bytes.length; index++) {
            mirrored[index] = (byte) (Integer.reverse(bytes[index]) >>> 24);
        }
        return mirrored;
    }

    public static void main(String[] args) throws IOException {
        HexFormat hex = HexFormat.of();
        BitSet users = new BitSet();
        users.set(0);
        users.set(9);
        System.out.println("toByteArray: " + hex.formatHex(users.toByteArray()));
        System.out.println("mirrored: " + hex.formatHex(mirror(users.toByteArray())));
        System.out.println("read back: " + BitSet.valueOf(mirror(mirror(users.toByteArray()))));

        // This is what RedisTemplate does to a key unless it is given a serializer.
        ByteArrayOutputStream key = new ByteArrayOutputStream();
        try (ObjectOutputStream stream = new ObjectOutputStream(key)) {
            stream.writeObject("sign:20250106");
        }
        System.out.println("serialized key: " + hex.formatHex(key.toByteArray()));
    }
}
