// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

// Command server is grpc_server.py in grpc-go. It serves on its first argument, over TLS if there is a second.
package main

import (
	"log"
	"net"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/encoding"
)

// Messages are raw bytes, so that no code has to be generated.
type raw struct{}

func (raw) Name() string                        { return "proto" }
func (raw) Marshal(message any) ([]byte, error) { return message.([]byte), nil }
func (raw) Unmarshal(data []byte, message any) error {
	*message.(*[]byte) = data
	return nil
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func note(name, text string) {
	file, err := os.OpenFile(name, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	check(err)
	defer file.Close()
	file.WriteString(text)
}

func serve(_ any, stream grpc.ServerStream) error {
	var request []byte
	if err := stream.RecvMsg(&request); err != nil {
		return err
	}
	if method, _ := grpc.MethodFromServerStream(stream); method == "/test/Work" {
		note("executed", string(request)+"\n")
		time.Sleep(10 * time.Millisecond)
		return stream.SendMsg(request)
	}
	note("held", ".")
	for _, err := os.Stat("release"); err != nil; _, err = os.Stat("release") {
		time.Sleep(50 * time.Millisecond)
	}
	return stream.SendMsg([]byte("done"))
}

func main() {
	encoding.RegisterCodec(raw{})
	options := []grpc.ServerOption{grpc.UnknownServiceHandler(serve)}
	if len(os.Args) > 2 {
		keys, err := credentials.NewServerTLSFromFile("certificate", "key")
		check(err)
		options = append(options, grpc.Creds(keys))
	}
	listener, err := net.Listen("tcp", os.Args[1])
	check(err)
	check(grpc.NewServer(options...).Serve(listener))
}
