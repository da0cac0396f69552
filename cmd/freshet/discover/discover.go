// Package discover lets commands find a server that the same user runs on the same machine.
//
// A server leaves a pointer in its data folder and in the user's cache folder, and holds a lock on each for as long as it
// lives. A pointer with no lock is ignored: by then another program may be listening at its address.
package discover

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	// DefaultData is the data folder of a server that is given none.
	DefaultData = ".freshet"
	pointerFile = "server.json"
)

// Server is a pointer to a running server. It holds no secret.
type Server struct {
	URL       string `json:"url"`
	Data      string `json:"data"`
	TokenFile string `json:"tokenFile"`
	TokenHash string `json:"tokenHash"`
}

func (s *Server) hash(token string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(s.URL+"\n"+token)))
}

// Token returns the server's admin token, if that is in its data folder or is the candidate, and otherwise "".
func (s *Server) Token(candidate string) string {
	kept, _ := os.ReadFile(s.TokenFile) // there is none if the token was given to the server
	for _, token := range []string{strings.TrimSpace(string(kept)), candidate} {
		if s.hash(token) == s.TokenHash {
			return token
		}
	}
	return ""
}

func userFolder() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "freshet", "servers"), err
}

// Publish points to a server until withdraw is called, or the process ends. It fails only if no pointer could be left.
func Publish(url, data, tokenFile, token string) (withdraw func(), err error) {
	s := Server{URL: url}
	if s.Data, err = filepath.Abs(data); err != nil {
		return func() {}, err
	}
	s.TokenFile, s.TokenHash = filepath.Join(s.Data, tokenFile), s.hash(token)
	paths := []string{filepath.Join(s.Data, pointerFile)}
	if folder, err := userFolder(); err == nil && os.MkdirAll(folder, 0o700) == nil {
		for _, path := range userPointers() {
			if read(path) == nil {
				_ = os.Remove(path) // its server was killed
			}
		}
		paths = append(paths, filepath.Join(folder, fmt.Sprint(os.Getpid(), "-", s.hash("")[:8], ".json")))
	}
	held := map[string]*os.File{}
	for _, path := range paths {
		if file, failure := s.hold(path); failure != nil {
			err = errors.Join(err, failure)
		} else {
			held[path] = file
		}
	}
	if len(held) > 0 {
		err = nil
	}
	return func() {
		for path, file := range held {
			mine, _ := file.Stat()
			if there, err := os.Stat(path); err == nil && os.SameFile(mine, there) { // replicas may share a data folder
				_ = os.Remove(path)
			}
			_ = file.Close()
		}
	}, err
}

// hold writes a pointer, which is whole and locked from the moment that it has its name.
func (s *Server) hold(path string) (*os.File, error) {
	file, err := os.CreateTemp(filepath.Dir(path), ".pointer")
	if err != nil {
		return nil, err
	}
	err = errors.Join(json.NewEncoder(file).Encode(s), syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	return file, nil
}

// read returns the server that a pointer leads to: nil unless it lives, and only this user could have written the pointer.
func read(path string) *Server {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Mode()&^0o700 != 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return nil
	}
	var s Server
	if !errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK) ||
		json.NewDecoder(io.LimitReader(file, 1<<16)).Decode(&s) != nil {
		return nil
	}
	return &s
}

func userPointers() (paths []string) {
	if folder, err := userFolder(); err == nil {
		entries, _ := os.ReadDir(folder) // it is missing until a server has run
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), ".json") {
				paths = append(paths, filepath.Join(folder, entry.Name()))
			}
		}
	}
	return paths
}

func running() (servers []*Server) {
	for _, path := range userPointers() {
		if s := read(path); s != nil {
			servers = append(servers, s)
		}
	}
	return servers
}

// Find returns the server of a data folder. With none given, that is .freshet in the working folder or above it; and if
// there is no such folder, the server is the user's only one.
func Find(data string) (*Server, error) {
	if data == "" {
		data = nearestData()
	}
	if data != "" {
		if s := read(filepath.Join(data, pointerFile)); s != nil {
			return s, nil
		}
		return nil, fmt.Errorf("no server of yours is running on the data folder %s: start it with freshet serve, or give --server", data)
	}
	switch servers := running(); len(servers) {
	case 0:
		return nil, errors.New("no server of yours is running on this machine: start one with freshet serve, or give --server and --token")
	case 1:
		return servers[0], nil
	default:
		var list string
		for _, s := range servers {
			list += fmt.Sprintf("\n  --server %s  (%s)", s.URL, s.Data)
		}
		return nil, errors.New("several servers are running; choose one:" + list)
	}
}

func nearestData() string {
	home, _ := os.UserHomeDir()
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		// One that was left in the home folder would hide every other server.
		data := filepath.Join(dir, DefaultData)
		if info, err := os.Stat(data); err == nil && info.IsDir() && (dir != home || read(filepath.Join(data, pointerFile)) != nil) {
			return data
		} else if dir == home {
			break
		}
	}
	return ""
}

// At returns the user's server at a URL, or nil. Its token may go only to its own URL: localhost can be another address.
func At(url, data string) *Server {
	url = strings.Replace(strings.TrimRight(url, "/"), "://localhost:", "://127.0.0.1:", 1)
	near, _ := Find(data)
	for _, s := range append(running(), near) {
		if s != nil && s.URL == url {
			return s
		}
	}
	return nil
}
