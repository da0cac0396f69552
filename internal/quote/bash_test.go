package quote_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// runBash runs a script in an empty folder, and fails the test if it leaves a file named ran.
func runBash(t *testing.T, source string, value any) (string, error) {
	t.Helper()
	script, env, err := output(t, source, value).Bash()
	if err != nil {
		return "", err
	}
	cmd := exec.Command("bash", "-e", "-u", "-o", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = t.TempDir(), append(env, "PATH="+os.Getenv("PATH"))
	printed, err := cmd.CombinedOutput()
	if _, statErr := os.Stat(cmd.Dir + "/ran"); statErr == nil {
		t.Errorf("%q ran as code in %s", value, script)
	}
	return string(printed), err
}

// places pairs a script with what it must print.
var places = [][2]string{
	{`printf '<%s>' § a§b "§" 'x§y' $'\t§\t' §§`, "<§><a§b><§><x§y><\t§\t><§§>"},
	{`printf '<%s>' "$(printf %s § "§" '§' .)" "` + "`printf %s § '§' \"§\" .`" + `"`, "<§§§.><§§§.>"},
	{`cat <(printf %s §)`, "§"},
	{"cat <<END\n'§' \"§\" \\$ $(printf %s § .)\nEND", "'§' \"§\" $ §.\n"},
	{"cat <<'END' | cat\n$HOME `x` \\§ $§ \\\n§\nEND", "$HOME `x` \\§ $§ \\\n§\n"},
	{"cat <<-\"E D\"\n\t$a §\n\t§\n\tE D", "$a §\n§\n"},
	{"{ cat; cat <&3; } <<\\A 3<<'B'\n$1§\nA\n§$2\nB", "$1§\n§$2\n"},
	{"x=$(cat <<'E'\n$a §.\nE\n); printf %s \"$x\"", "$a §."},
	{`cat <<< §`, "§\n"},
	{`a=§; export b=§ c="§"; d=(§ '§'); f() { local e=§; printf '<%s>' "$a" "$b" "$c" "${d[@]}" "$e"; }; f`, "<§><§><§><§><§><§>"},
	{`printf '<%s>' "${no:-§}" ${no:-§} "${no:-"§"}" ${no:-'§'} "${no:-a §}"`, "<§><§><§><§><a §>"},
	{`p=§.; q=.; printf '<%s>' "${p#§}" "${q/./§}" ${q:+§}`, "<.><§><§>"},
	{"cat <<E\n${no:-§}\nE", "§\n"},
	{`[[ § == § && x§ =~ ^x§$ && x§ != §* || § == x* || -z § ]] && printf same`, "same"},
	{`case § in x§) printf no;; §) printf yes;; esac`, "yes"},
	{`for w in § §; do printf '<%s>' "$w"; done # §`, "<§><§>"},
	{`n=1; printf '<%s>' "\§" \§ "$§" $§ "$n§" $n§ '\§' "\\§" "\$§" {a,§}`, `<\§><§><$§><$§><1§><1§><\§><\§><$§><a><§>`},
	{`bash -c 'printf %s "$1"' _ §`, "§"},
	{`{% macro show(v) %}printf '<%s>' {{ v }};{% endmacro %}{{ show(params.v) }} {{ 'printf .' | raw }}`, "<§>."},
}

func checkPlaces(t *testing.T, value string) {
	t.Helper()
	var script, want strings.Builder
	for _, place := range places {
		script.WriteString(place[0] + "\necho\n")
		want.WriteString(strings.ReplaceAll(place[1], "§", value) + "\n")
	}
	if got, err := runBash(t, script.String(), value); err != nil || got != want.String() {
		t.Errorf("with %q: %v\n got %q\nwant %q", value, err, got, want.String())
	}
}

func awkwardValues(n int) []string {
	parts := []string{"'", `"`, `\`, "$(touch ran)", "`touch ran`", "; touch ran", "\n", "\nEND\n", " ", "*", "?", "[a]", "$HOME", "~", "&", "#",
		"}", ")", "é", "{{ ds }}", "\t", "!", "-n", "Qv0Z0Qv0Z", "--", "/*", "*/", "$$", "%s", "\r", "' OR 1=1"}
	random := rand.New(rand.NewPCG(1, 2))
	values := []string{"", "plain", strings.Join(parts, "")}
	for range n {
		var value string
		for range 1 + random.IntN(4) {
			value += parts[random.IntN(len(parts))]
		}
		values = append(values, value)
	}
	return values
}

func FuzzValuesStayTextInBash(f *testing.F) {
	needProgram(f, "bash")
	for _, value := range awkwardValues(20) {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if !strings.Contains(value, "\x00") {
			checkPlaces(t, value)
		}
	})
}

func TestPlacesThatBashReadsAgain(t *testing.T) {
	needProgram(t, "bash")
	for _, tt := range []struct {
		script     string
		fit        any
		want, hint string
	}{
		{`echo $((§ + 1)) $(( 5 - § )) $[§]`, -3, "-2 8 -3", "not an integer"},
		{`echo $((10#§ + 1))`, "08", "9", "not an integer"},
		{`((§ > 1)) && let x=§ 'y=§' && echo $x$y`, "2", "22", "not an integer"},
		{`for ((i = 0; i < §; i++)); do echo $i; done`, 1, "0", "not an integer"},
		{`[[ § -gt 1 && "§" -lt 3 ]] && echo yes`, 2, "yes", "not an integer"},
		{`a=(x y); a[§]=z; s=abc; echo ${a[§]} ${s:§:§}`, 1, "z b", "not an integer"},
		{`declare -i n; n=§; echo $n`, 7, "7", "not an integer"},
		{`echo {1..§}`, 3, "1 2 3", "not an integer"},
		{`n=§; m=$n; echo $((m + 1))`, 1, "2", "could run code"},
		{`for n in §; do [[ $n -eq 1 ]] && echo one; done`, 1, "one", "could run code"},
		{`echo $(( $(echo § | tr -d ' ') ))`, "1 2", "12", "could run code"},
		{`declare -A m; m[§]=1; echo "${!m[@]}" ${m[§]}`, "a b", "a b 1", "could run code"},
		{`read § <<< 1; printf -v § 2; [[ -v § ]]; echo $x`, "x", "2", "could run code"},
		{`export §=1; a_§=2; echo $x${a_§:-}`, "x", "12", "part of a name"},
		{`eval echo §`, "2024-02-28", "2024-02-28", "reads again"},
		{`c="echo §"; eval "$c"`, "a", "a", "reads again"},
		{`env A=1 bash -eo pipefail -c 'echo §'`, "a/b", "a/b", "reads again"},
		{`echo | xargs sh -c "echo §"`, "a", "a", "reads again"},
		{"bash <<E\necho §\nE", "a", "a", "reads again"},
		{`echo echo § | sh`, "a", "a", "reads again"},
		{`source <(echo echo §)`, "a", "a", "reads again"},
		{`trap 'echo §' EXIT`, "a", "a", "reads again"},
		{`ssh() { echo "$@"; }; ssh -p 22 host ls §`, "a", "-p 22 host ls a", "reads again"},
		{`declare -a l=§; echo $l`, "a", "a", "reads again"},
		{`echo a >&§`, 1, "a", "reads again"},
	} {
		got, err := runBash(t, tt.script, tt.fit)
		compare(t, tt.script, got, err, tt.want+"\n")
		got, err = runBash(t, tt.script, "a[$(touch ran)]")
		compare(t, tt.script, got, err, "!"+tt.hint)
	}
}

func TestValuesThatBashCannotTake(t *testing.T) {
	needProgram(t, "bash")
	long := strings.Repeat("é€'", 50_000)
	for _, tt := range [][3]string{
		{"cat <<E\n§\nE", long, long + "\n"},
		{"echo §", strings.Repeat("a", 2<<20), "!more than 1 MiB"},
		{"echo §", "a\x00b", "!NUL"},
		{"echo $((§))", "010", "!not an integer"},
		{"cat <<§\nx\n§", "E", "!"},
		{`echo "${no:-'§'}"`, "a", "!cannot take a value"},
	} {
		got, err := runBash(t, tt[0], tt[1])
		compare(t, tt[0], got, err, tt[2])
	}
}
