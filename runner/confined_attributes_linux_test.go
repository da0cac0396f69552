package runner_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/runner/confine"
)

// python is a script that runs one statement, with the path in $F as f.
func python(statement string) string {
	return `python3 -c 'import os, shutil; f = os.environ["F"]; ` + statement + `'`
}

func TestAConfinedTaskChangesNothingAboutOthersFiles(t *testing.T) {
	t.Parallel()
	data, project := t.TempDir(), t.TempDir()
	plant(t, data+"/token")
	plant(t, project+"/job.py")
	server, _ := serveConfined(t, &confine.Policy{Secret: []string{data}})
	changedAt := func(path string) syscall.Timespec {
		var stat syscall.Stat_t
		if err := syscall.Stat(path, &stat); err != nil {
			t.Fatal(err)
		}
		return stat.Ctim
	}
	for _, path := range []string{data, data + "/token", project + "/job.py"} {
		before := changedAt(path)
		for _, script := range []string{
			`chmod 777 $F`, `cd $(dirname $F); chmod 777 ./$(basename $F)`, `ln -s $F link; chmod 777 link`, `chmod 777 $PWD/../../../../../../../../$F`,
			`chgrp $(id -g) $F`, `touch -c -d 2001-01-01 $F`, `touch -c $F`,
			python(`os.chmod("/proc/self/fd/%d" % os.open(f, os.O_PATH), 0o777)`),
			python(`os.chmod(os.path.basename(f), 0o777, dir_fd=os.open(os.path.dirname(f), os.O_RDONLY))`),
			python(`os.fchmod(os.open(f, os.O_RDONLY), 0o777)`), python(`os.fchown(os.open(f, os.O_RDONLY), -1, os.getgid())`),
			python(`os.utime(os.open(f, os.O_RDONLY))`), python(`os.lchown(f, -1, os.getgid())`), python(`os.setxattr(f, "user.a", b"b")`),
		} {
			try := server.Ended(t, server.Add(confined("export F="+path+"; "+script)))
			if log := try.Log(); try.Result.Outcome != api.Errored || !strings.Contains(log, "Permission denied") && !strings.Contains(log, "not supported") {
				t.Errorf("%s, of %s: %s: %s", script, path, try.Result.Outcome, log)
			}
		}
		if changedAt(path) != before {
			t.Errorf("%s was changed", path)
		}
	}
}

func TestAConfinedTaskSetsTheModesAndTimesOfItsOwnFiles(t *testing.T) {
	t.Parallel()
	shared := t.TempDir()
	server, _ := serveConfined(t, &confine.Policy{Write: []string{shared}})
	const made = `export F=b TZ=UTC; echo a > a; chmod 741 a; touch -d @1000000000.5 a; `
	for _, script := range []string{
		`cp -a a b`, `install -p -m 741 a b`, `mkdir d; mv a d/b; tar -C d -c . | tar -xp; touch -r d/b b`, `mv a b; ln -s b link; touch -h link; chgrp -h $(id -g) link`,
		`mv a b; chgrp -R $(id -g) .`, `mv a b; chmod 600 b; chmod 741 /dev/stdin < b`, `cp -p a ` + shared + `; cd ` + shared + `; chmod 700 .; mv a b`,
		`cp a b; chmod 0 b; ln -s b link; chmod 741 link; touch -r a link`, `cp a b; chmod 0 b; exec 7< a; chmod 741 b /dev/fd/7; touch -r a b`,
		python(`shutil.copy2("a", f)`), python(`os.rename("a", f); os.chmod(f, 0o741, follow_symlinks=False)`),
		python(`from concurrent.futures import ThreadPoolExecutor as P; list(P(8).map(lambda i: shutil.copy2("a", f + "x" * i), range(200)))`),
	} {
		try := server.Ended(t, server.Add(confined(made+script+`; stat -c '%a %.1Y' b`)))
		if got := try.XCom(api.ReturnValue); got != `"741 1000000000.5"` {
			t.Errorf("%s gave %s: %s", script, got, try.Log())
		}
	}
	if log := server.Ended(t, server.Add(confined("export F=absent; "+python(`os.chmod(f, 0)`)))).Log(); !strings.Contains(log, "FileNotFoundError") {
		t.Errorf("of a missing file it says %s", log)
	}
	if _, err := os.Stat(shared + "/b"); err != nil {
		t.Error(err)
	}
}
