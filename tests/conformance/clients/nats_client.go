// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

// Command nats_client publishes each line that it reads to a subject of its own, and waits for its delivery.
// It prints what was delivered, or "closed" if the connection ended first.
// Its arguments are the server's address and, for TLS, the certificate to trust.
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/nats-io/nats.go"
)

func roundTrip(connection *nats.Conn, inbox *nats.Subscription, text []byte) (*nats.Msg, error) {
	if err := connection.Publish(inbox.Subject, text); err != nil {
		return nil, err
	}
	return inbox.NextMsg(90 * time.Second)
}

func main() {
	options := []nats.Option{nats.NoReconnect()}
	if len(os.Args) > 2 {
		options = append(options, nats.RootCAs(os.Args[2]))
	}
	connection, err := nats.Connect(os.Args[1], options...)
	if err != nil {
		fmt.Println("refused")
		return
	}
	defer connection.Close()
	inbox, err := connection.SubscribeSync(nats.NewInbox())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("ok")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if message, err := roundTrip(connection, inbox, lines.Bytes()); err != nil && connection.IsClosed() {
			fmt.Println("ok closed")
		} else if err != nil {
			fmt.Println("error:", err)
		} else {
			fmt.Println("ok", string(message.Data))
		}
	}
}
