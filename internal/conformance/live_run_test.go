//go:build long

package conformance

import (
	"flag"
	"os"
	"os/signal"
	"syscall"
	"testing"
)

var (
	liveCloud     = flag.String("live", "", "play the scenarios in the account of the Cloud in this `file`")
	liveVMs       = flag.String("live-vms", "vm-1,vm-2,vm-3,vm-4,vm-5,vm-6", "the names of six VMs there")
	liveAddresses = flag.String("live-addresses", "", "the names of two unused addresses there, if there are any")
)

func TestLive(t *testing.T) {
	if *liveCloud == "" {
		t.Fatal("name a file with a Cloud: make test-live CLOUD=file")
	}
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	a := openAccount(t, *liveCloud, *liveVMs, *liveAddresses)
	a.play(ctx, t, allScenarios())
	if a.writes.Load() == 0 {
		t.Error("no scenario was played")
	}
	if a.silent.Load() > 0 && a.watched.Load() == 0 {
		t.Error("no port answered, so nothing is known about traffic; see docs/testing.md for what the VMs have to serve")
	}
}
