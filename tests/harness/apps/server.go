// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

// Command server serves on its first argument, over TLS if there is a second.
// "inherited" is the listener that systemd passes. SIGUSR1 calls Server.Shutdown.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"sync"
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
	if os.Args[1] == "inherited" {
		listener, err := net.FileListener(os.NewFile(3, "listener"))
		if err != nil {
			log.Fatal(err)
		}
		log.Fatal(http.Serve(listener, nil))
	}
	if len(os.Args) > 2 {
		log.Fatal(http.ListenAndServeTLS(os.Args[1], "certificate", "key", nil))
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
