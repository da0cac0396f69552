package process

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
)

// script sleeps on a pipe that only this process holds, so it wakes exactly when this process is gone.
// Only then does it read the table on descriptor 3: starting and ending a task never wakes it.
const script = `trap '' HUP INT TERM
sweep() {
	files=$(grep -lsF "$MARK$1" /proc/[0-9]*/environ)
	for file in $files; do file=${file%/*}; kill -s KILL "${file#/proc/}"; done
	[ -n "$files" ]
}
read -r closed
read -r leaders <&3
for leader in $leaders; do
	case $leader in
	+*) for pass in 1 2 3; do sweep "$leader."; done ;;
	*) kill -s KILL -- "-$leader" ;;
	esac
done
[ -z "$leaders" ] || for pass in 1 2; do
	for process in /proc/[0-9]*; do
		read -r stat <"$process/stat" || continue
		set -f; set -- ${stat##*) }; set +f
		case " $leaders " in *" ${4:-none} "*) kill -s KILL "${process#/proc/}" ;; esac
	done
done
[ -z "$leaders" ] || for pass in 1 2 3; do sweep + || break; done
[ -n "$FOLDER" ] || exit 0
for will in "$FOLDER"/*` + WillSuffix + `; do if [ -f "$will" ]; then /bin/sh "$will" & fi; done
wait
[ -n "$closed" ] || rm -rf -- "$FOLDER"`

// WillSuffix ends the name of a script in the watchdog's Folder that it runs after the killing: for what no signal ends.
const WillSuffix = ".will"

// cellWidth holds any process ID and a space.
const cellWidth = 12

// Watchdog kills the programs of this process when this process dies, even by SIGKILL.
// It is one shell, started on first use. The zero value is ready.
type Watchdog struct {
	// Folder, if set before first use, is removed if this process goes without calling Close.
	Folder string

	mu    sync.Mutex
	table *os.File // one line of cells, each blank, a leader's ID or the number of a program that is starting
	cells int
	id    uint32 // set with table
	begun atomic.Uint32
	free  []int
	leash io.WriteCloser // nil while no shell runs
	ended chan struct{}  // closed when the latest shell has
}

// Close kills whatever is still guarded, and waits for the shell to end.
func (w *Watchdog) Close() {
	w.mu.Lock()
	leash, ended := w.leash, w.ended
	w.mu.Unlock()
	if leash != nil {
		_, _ = io.WriteString(leash, "closed\n") // the shell may have gone
		leash.Close()
		<-ended
	}
}

// GuardFolder has Folder removed if this process dies, even if it has run no program.
func (w *Watchdog) GuardFolder() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ensureStarted()
}

// ensureStarted needs the mutex.
func (w *Watchdog) ensureStarted() error {
	if w.leash != nil {
		return nil
	}
	if err := w.start(); err != nil {
		return fmt.Errorf("start the watchdog that ends tasks with their runner: %w", err)
	}
	return nil
}

func (w *Watchdog) reserve() (cell int, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.ensureStarted(); err != nil {
		return 0, err
	}
	if last := len(w.free) - 1; last >= 0 {
		cell, w.free = w.free[last], w.free[:last]
		return cell, nil
	}
	// Growing is the one write that can fail, so it happens before there is a process to lose.
	if _, err := w.table.WriteAt(bytes.Repeat([]byte(" "), cellWidth), int64(w.cells*cellWidth)); err != nil {
		return 0, err
	}
	w.cells++
	return w.cells - 1, nil
}

// announce returns the mark of a program that is about to start. On a busy machine the program may have children
// before its ID is recorded, and the kernel ends only the program itself with its parent.
func (w *Watchdog) announce(cell int) mark {
	m := mark{watchdog: w.id, program: w.begun.Add(1)}
	w.write(cell, m.word())
	return m
}

func (w *Watchdog) record(cell, leader int) { w.write(cell, strconv.Itoa(leader)) }

func (w *Watchdog) write(cell int, word string) {
	var text [cellWidth]byte
	for i := copy(text[:], word); i < cellWidth; i++ {
		text[i] = ' '
	}
	_, _ = w.table.WriteAt(text[:], int64(cell*cellWidth))
}

func (w *Watchdog) release(cell int) {
	w.write(cell, "")
	w.mu.Lock()
	defer w.mu.Unlock()
	w.free = append(w.free, cell)
}

func (w *Watchdog) start() (err error) {
	if w.table == nil {
		if w.table, err = namelessFile(); err != nil {
			return err
		}
		w.id = newWatchdogID()
	}
	if _, err := w.table.Seek(0, io.SeekStart); err != nil {
		return err
	}
	shell := exec.Command("/bin/sh", "-c", script, "freshet-watchdog")
	shell.Env = []string{"PATH=" + os.Getenv("PATH"), "FOLDER=" + w.Folder, "MARK=" + mark{watchdog: w.id}.prefix()}
	shell.Dir = "/"
	shell.ExtraFiles = []*os.File{w.table}
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of a signal to this process's group
	leash, err := shell.StdinPipe()
	if err != nil {
		return err
	}
	if err := shell.Start(); err != nil {
		return errors.Join(err, leash.Close())
	}
	unmark(shell.Process.Pid)
	ended := make(chan struct{})
	w.leash, w.ended = leash, ended
	go func() {
		defer close(ended)
		_ = shell.Wait() // however it ended, the next program starts another
		w.mu.Lock()
		defer w.mu.Unlock()
		w.leash = nil
	}()
	return nil
}
