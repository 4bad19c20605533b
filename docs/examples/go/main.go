// The calls of a check-in page with go-redis. The argument is the server's URL.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/redis/go-redis/v9"
)

const pattern = "example:{app}:%F"
const stream = "example:{app}:rewards"

func signin(ctx context.Context, client redis.UniversalClient, command string, arguments ...any) *redis.Cmd {
	return client.Do(ctx, append([]any{"SIGNIN." + command, pattern}, arguments...)...)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	client := redis.NewClient(must(redis.ParseURL(os.Args[1])))
	defer client.Close()

	must(signin(ctx, client, "DEFINE", "IDS", "example:{app}:ids", "TZ", "Asia/Shanghai").Text())
	// A map arrives as a map in RESP3, which is the default. With Protocol 2 it is a slice of names and values in turn.
	checkIn := must(signin(ctx, client, "CHECKIN", "USER", "ann", "WITHSTREAK", "LOG", stream).Result()).(map[any]any)
	streak := must(signin(ctx, client, "STREAK", "USER", "ann", "GRACE").Int64())
	days := must(signin(ctx, client, "CALENDAR", "this-month", "this-month", "USER", "ann").StringSlice())
	board := must(signin(ctx, client, "TOP", 10, "GRACE").Slice())
	fmt.Printf("new %d, streak %d, days %v, board %v\n", checkIn["new"], streak, days, board)
}
