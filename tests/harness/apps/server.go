// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

// Command server serves on its first argument, over TLS if there is a second.
// "inherited" is the listener that systemd passes. SIGUSR1 calls Server.Shutdown,
// and so does SIGTERM if the second argument is "graceful".
package main

import (
	"context"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

func note(name string, text []byte) {
	file, err := os.OpenFile(name, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	file.Write(text)
}

func work(response http.ResponseWriter, request *http.Request) {
	id, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	note("executed", []byte(string(id)+"\n"))
	ms, _ := strconv.Atoi(request.URL.RawQuery)
	time.Sleep(time.Duration(ms) * time.Millisecond)
	response.Write(id)
}

func hold(response http.ResponseWriter, _ *http.Request) {
	note("held", []byte("."))
	for _, err := os.Stat("release"); err != nil; _, err = os.Stat("release") {
		time.Sleep(50 * time.Millisecond)
	}
	io.WriteString(response, "done")
}

func pause(response http.ResponseWriter, request *http.Request) {
	io.WriteString(response, "half ")
	response.(http.Flusher).Flush()
	hold(response, request)
}

func sendEvents(response http.ResponseWriter, request *http.Request) {
	response.Header().Set("Content-Type", "text/event-stream")
	for request.Context().Err() == nil {
		io.WriteString(response, "data: tick\n\n")
		response.(http.Flusher).Flush()
		time.Sleep(50 * time.Millisecond)
	}
}

// Each message must be short.
func echoWebSocket(response http.ResponseWriter, request *http.Request) {
	connection, input, err := response.(http.Hijacker).Hijack()
	if err != nil {
		return
	}
	defer connection.Close()
	accept := sha1.Sum([]byte(request.Header.Get("Sec-WebSocket-Key") + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"))
	fmt.Fprintf(connection, "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"+
		"Sec-WebSocket-Accept: %s\r\n\r\n", base64.StdEncoding.EncodeToString(accept[:]))
	for head := make([]byte, 6); ; {
		if _, err := io.ReadFull(input, head); err != nil {
			return
		}
		payload := make([]byte, head[1]&0x7f)
		io.ReadFull(input, payload)
		for i := range payload {
			payload[i] ^= head[2+i%4]
		}
		connection.Write(append([]byte{head[0], byte(len(payload))}, payload...))
	}
}

// These count requests, so they are right for HTTP/2 too.
var serving, begun atomic.Int64

func countAndServe(response http.ResponseWriter, request *http.Request) {
	begun.Add(1)
	serving.Add(1)
	defer serving.Add(-1)
	http.DefaultServeMux.ServeHTTP(response, request)
}

func showRequests(response http.ResponseWriter, _ *http.Request) {
	fmt.Fprintln(response, serving.Load(), begun.Load())
}

// The server's own books, by the state of each connection.
var books = struct {
	sync.Mutex
	states   map[net.Conn]http.ConnState
	answered int
}{states: map[net.Conn]http.ConnState{}}

func keepBooks(connection net.Conn, state http.ConnState) {
	books.Lock()
	defer books.Unlock()
	if books.states[connection] == http.StateActive {
		books.answered++
	}
	books.states[connection] = state
	if state == http.StateClosed {
		delete(books.states, connection)
	}
}

func showBooks(response http.ResponseWriter, _ *http.Request) {
	books.Lock()
	defer books.Unlock()
	active := 0
	for _, state := range books.states {
		if state == http.StateActive {
			active++
		}
	}
	fmt.Fprintln(response, len(books.states), active, books.answered)
}

func main() {
	http.HandleFunc("/books", showBooks)
	http.HandleFunc("/", func(response http.ResponseWriter, _ *http.Request) { io.WriteString(response, "ok") })
	http.HandleFunc("/work", work)
	http.HandleFunc("/hold", hold)
	http.HandleFunc("/pause", pause)
	http.HandleFunc("/events", sendEvents)
	http.HandleFunc("/socket", echoWebSocket)
	http.HandleFunc("/requests", showRequests)
	http.Handle("/large", http.FileServer(http.Dir(".")))
	if os.Args[1] == "inherited" {
		listener, err := net.FileListener(os.NewFile(3, "listener"))
		if err != nil {
			log.Fatal(err)
		}
		log.Fatal(http.Serve(listener, nil))
	}
	if len(os.Args) > 2 && os.Args[2] == "graceful" {
		server := &http.Server{Addr: os.Args[1]}
		asked := make(chan os.Signal, 1)
		signal.Notify(asked, syscall.SIGTERM)
		go server.ListenAndServeTLS("certificate", "key")
		<-asked
		server.Shutdown(context.Background())
		return
	}
	if len(os.Args) > 2 {
		log.Fatal(http.ListenAndServeTLS(os.Args[1], "certificate", "key", http.HandlerFunc(countAndServe)))
	}
	server := &http.Server{Addr: os.Args[1], ConnState: keepBooks}
	go func() {
		if err := server.ListenAndServe(); err != http.ErrServerClosed {
			log.Fatal(err)
		}
	}()
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, syscall.SIGUSR1)
	<-asked
	server.Shutdown(context.Background())
}
