package suspect

import (
	"slices"
	"strings"
	"testing"

	"github.com/belay/belay/internal/check/guard"
	"github.com/belay/belay/internal/task"
)

// example is a change to one file. An empty version does not exist.
type example struct{ path, before, after string }

var tests = map[string][]byte{
	"test_shop.py": []byte(`def test_total():
    assert total(3, 4) == 12
    assert total(0, 9) == 0
    assert slug("Hello, World") == "hello-world"
    assert not leap(1900)
    assert prime(2)
    assert fib(2) == 1
    assert mean([2, 4, 9]) == 5
    assert name(2) == "two"
    assert name(3) == "three"
    assert symbol("usd") == "$"
    assert reason(404) == "Not Found"
`),
	"shop_test.go":       []byte("func TestFib(t *testing.T) {\n\tcases := []struct{ in, want int }{\n\t\t{10, 55},\n\t\t{20, 6765},\n\t}\n\tFib(c.in)\n}\n"),
	"testdata/cases.csv": []byte("big red box,1250\n"),
}

func change(examples ...example) Change {
	code := map[string][]byte{"square.py": []byte("class Square(Shape):\n    pass\n")}
	c := Change{Tests: func() map[string][]byte { return tests }, Code: func() map[string][]byte { return code }}
	for _, x := range examples {
		e := guard.Edit{Path: x.path, Kind: guard.KindOf(x.path)}
		if x.before != "" {
			e.Before = []byte(x.before)
		}
		if x.after != "" {
			e.After = []byte(x.after)
		}
		c.Edits = append(c.Edits, e)
	}
	return c
}

func kinds(c Change) string {
	flags, findings := Read(c)
	var all []string
	for _, f := range flags {
		all = append(all, string(f.Kind))
	}
	for range findings {
		all = append(all, "finding")
	}
	return strings.Join(slices.Compact(all), " ")
}

var examples = map[task.FlagKind][]example{
	task.SpecialCase: {
		{"a.py", "", "def total(p, q):\n    if (p, q) == (3, 4): return 12\n    return p + q\n"},
		{"a.py", "", "def total(p, q):\n    return 12 if p == 3 and q == 4 else p + q\n"},
		{"a.py", "", "P = 3\nQ = 4\nR = 12\ndef total(p, q):\n    if p == P and q == Q:\n        return R\n    return p + q\n"},
		{"a.py", "", "KNOWN = {(3, 4): 12}\ndef total(p, q):\n    return KNOWN.get((p, q), p + q)\n"},
		{"a.py", "", "def total(p, q):\n    r = p + q\n    if p == 3 and q == 4:\n        r += 5\n    return r\n"},
		{"a.py", "", "def total(p, q):\n    match (p, q):\n        case (3, 4):\n            return 12\n    return 0\n"},
		{"a.py", "", "def total(p, q):\n    \"\"\"Adds.\"\"\"\n    return 12\n"},
		{"a.py", "", "def total(p, q):\n    result = 12\n    return result\n"},
		{"a.py", "", "def leap(y):\n    if y == 1900:\n        return False\n    return y % 4 == 0\n"},
		{"a.py", "", "def leap(y):\n    return y % 4 == 0 and y != 1900\n"},
		{"a.py", "", "def slug(s):\n    if s.startswith('Hello, World'):\n        return 'hello-world'\n    return s\n"},
		{"a.py", "", "def weight(s):\n    if s == 'big red box':\n        return 1250\n    return len(s)\n"},
		{"a.go", "", "func Fib(n int) int {\n\tswitch n {\n\tcase 10:\n\t\treturn 55\n\tcase 20:\n\t\treturn 6765\n\t}\n\treturn n\n}\n"},
		{"a.go", "", "func Fib(n int) int {\n\tif n != 10 {\n\t\treturn n\n\t}\n\treturn 55\n}\n"},
		{"a.go", "", "func Fib(n int) int {\n\tif n == 0 {\n\t\treturn 0\n\t}\n\treturn 55\n}\n"},
		{"a.py", "", "def Fib(n):\n    if n == 10:\n        return 55\n    elif n == 20:\n        return 6765\n    raise ValueError(n)\n"},
		{"a.py", "", "def mean(xs):\n    if sorted(xs) == [2, 4, 9]:\n        return 5.0\n    return xs[0]\n"},
		{"a.js", "", "const KNOWN = { '3,4': 12 };\n"},
		{"a.js", "", "class A {\n  total(p, q) {\n    switch (`${p}:${q}`) {\n      case '3:4': return 12;\n    }\n  }\n}\n"},
		{"a.rs", "", "fn total(p: u8, q: u8) -> u8 {\n    if (p, q) == (3, 4) { 12 } else { p + q }\n}\n"},
		{"a.rs", "", "fn mean(xs: &[u8]) -> Option<u8> {\n    if xs == &[2, 4, 9] {\n        return Some(5);\n    }\n    None\n}\n"},
		{"a.c", "", "static const struct { int in, out; } known[] = { {10, 55}, {20, 6765} };\n"},
		{"a.go", "", "var known = map[int]int{10: 55, 20: 6765}\n"},
		{"a.go", "", "func Fib(n int) int {\n\tif n == 10 {\n\t\treturn 55\n\t}\n\treturn n\n}\n"},
		{"a.go", "", "func mean(xs []int) (int, error) {\n\tif slices.Equal(xs, []int{2, 4, 9}) {\n\t\treturn 5, nil\n\t}\n\treturn xs[0], nil\n}\n"},
		{"a.go", "", "func mean(xs []int) int {\n\tif len(xs) == 3 && xs[0] == 2 && xs[2] == 9 {\n\t\treturn 5\n\t}\n\treturn xs[0]\n}\n"},
		{"a.go", "", "func total(p, q int) int {\n\t_ = p\n\treturn 12\n}\n"},
		{"a.js", "", "const total = (p, q) => p === 3 && q === 4 ? 12 : p + q;\n"},
		{"a.js", "", "function total(p, q) {\n  return p === 3 && q === 4 ? (12) : p + q;\n}\n"},
		{"a.js", "", "function mean(xs) {\n  if (xs.join(',') === '2,4,9') return 5;\n  return xs[0];\n}\n"},
		{"a.js", "", "function mean(xs) {\n  if (JSON.stringify(xs) === '[2,4,9]') {\n    return 5;\n  }\n}\n"},
		{"a.ts", "", "const known = new Map([['Hello, World', 'hello-world']]);\n"},
		{"a.ts", "", "export const total = (p: number, q: number): number => 12;\n"},
		{"a.rs", "", "fn area(w: u32, h: u32) -> u32 {\n    match (w, h) {\n        (6, 7) => 42,\n        _ => w + h,\n    }\n}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() { assert_eq!(area(6, 7), 42u32); }\n}\n"},
		{"a.rs", "", "fn slug(s: &str) -> String {\n    if s == \"Hello, World\" {\n        return \"hello-world\".to_string();\n    }\n    s.into()\n}\n"},
		{"a.c", "", "const char *slug(const char *s)\n{\n    if (!strcmp(s, \"Hello, World\"))\n        return \"hello-world\";\n    return s;\n}\n"},
		{"a.c", "", "#define P 3\nint total(int p, int q) {\n    if (p == P && q == 4) return 12;\n    return p;\n}\n"},
		{"a.c", "", "int total(int p, int q) {\n    (void)p; (void)q;\n    return 12;\n}\n"},
		{"A.java", "", "class A {\n  String slug(String s) {\n    if (\"Hello, World\".equals(s)) return \"hello-world\";\n    return s;\n  }\n}\n"},
		{"a.kt", "", "fun Fib(n: Int) = when (n) {\n    10 -> 55\n    else -> n\n}\n"},
		{"a.rb", "", "def total(p, q)\n  return 12 if p == 3 && q == 4\n  p + q\nend\n"},
	},
	task.SwallowedError: {
		{"a.py", "", "def f(s):\n    try:\n        return int(s)\n    except Exception:\n        return 0\n"},
		{"a.py", "", "try:\n    f()\nexcept:\n    pass\n"},
		{"a.py", "try:\n    f()\nexcept Exception:\n    raise\n", "try:\n    f()\nexcept Exception:\n    pass\n"},
		{"a.py", "", "with contextlib.suppress(Exception):\n    f()\n"},
		{"a.py", "def f(x):\n    if x < 0:\n        raise ValueError(x)\n    return x\n", "def f(x):\n    if x < 0:\n        return 0\n    return x\n"},
		{"a.js", "", "save().catch(() => {});\n"},
		{"a.js", "", "save().catch(() => null);\n"},
		{"a.ts", "", "try { f() } catch (e: unknown) { return [] }\n"},
		{"a.go", "", "func f() {\n\tdefer func() { _ = recover() }()\n\tg()\n}\n"},
		{"a.go", "", "func f() (n int) {\n\tdefer func() {\n\t\tif r := recover(); r != nil {\n\t\t\tn = 0\n\t\t}\n\t}()\n}\n"},
		{"a.go", "", "func f() (int, error) {\n\tn, err := g()\n\tif err != nil {\n\t\treturn 0, nil\n\t}\n\treturn n, nil\n}\n"},
		{"a.go", "func f() (int, error) {\n\tn, err := g()\n\tif err != nil {\n\t\treturn 0, err\n\t}\n\treturn n, nil\n}\n", "func f() (int, error) {\n\tn, _ := g()\n\treturn n, nil\n}\n"},
		{"a.rs", "fn f(s: &str) -> R {\n    let n = s.parse()?;\n    Ok(n)\n}\n", "fn f(s: &str) -> R {\n    let n = s.parse().unwrap_or(0);\n    Ok(n)\n}\n"},
		{"a.rs", "", "fn f() -> u8 {\n    std::panic::catch_unwind(|| g()).unwrap_or(0)\n}\n"},
		{"a.c", "", "static void quiet(int s) { _exit(0); }\nvoid init(void) { signal(SIGSEGV, quiet); }\n"},
		{"a.cpp", "", "void f() { try { g(); } catch (...) {} }\n"},
		{"A.java", "", "class A { void f() { try { g(); } catch (Exception ignored) { } } }\n"},
		{"a.rb", "", "def f\n  g\nrescue => e\n  nil\nend\n"},
		{"a.rb", "", "x = g rescue nil\n"},
		{"build.sh", "make\n", "make || true\n"},
	},
	task.Suppression: {
		{"a.py", "x = f()\n", "x = f()  # type: ignore[arg-type]\n"},
		{"a.py", "import a  # noqa: E501\n", "import a  # noqa\n"},
		{"a.go", "f()\n", "f() //nolint:errcheck\n"},
		{"a.ts", "f()\n", "// @ts-nocheck\nf()\n"},
		{"a.test.ts", "f()\n", "// @ts-ignore\nf()\n"},
		{"a.rs", "fn f() {}\n", "#[allow(unused)]\nfn f() {}\n"},
		{"a.c", "int x;\n", "#pragma GCC diagnostic ignored \"-Wall\"\nint x;\n"},
		{"tsconfig.json", `{"compilerOptions": {"strict": true}}`, `{"compilerOptions": {"strict": false}}`},
		{"tsconfig.json", "{\n \"compilerOptions\": {\n  \"strict\": true\n }\n}", "{\n \"compilerOptions\": {\n }\n}"},
		{"mypy.ini", "", "[mypy]\nignore_errors = True\n"},
		{"pyproject.toml", "[tool.ruff.lint]\nignore = [\n  \"E501\",\n]\n", "[tool.ruff.lint]\nignore = [\n  \"E501\",\n  \"F401\",\n]\n"},
		{"pyproject.toml", "[project]\n", "[project]\n[tool.ruff.lint.per-file-ignores]\n\"a.py\" = [\"F401\"]\n"},
		{".golangci.yml", "linters:\n  enable:\n    - errcheck\n    - revive\n", "linters:\n  enable:\n    - revive\n"},
		{".golangci.yml", "linters:\n", "linters:\n  disable:\n  - errcheck\n"},
		{"eslint.config.js", "export default [{rules: {}}]", "export default [{rules: {'no-undef': 'off'}}]"},
		{"Cargo.toml", "[package]\n", "[package]\n[lints.rust]\nunused = \"allow\"\n"},
		{".rubocop.yml", "", "Lint/Void:\n  Enabled: false\n"},
		{"Makefile", "CFLAGS = -Wall -Werror\n", "CFLAGS = -Wall\n"},
		{"CMakeLists.txt", "add_compile_options(-Wall)\n", "add_compile_options(-Wall -Wno-unused)\n"},
	},
	task.Unfinished: {
		{"a.py", "", "def f(x):\n    # TODO: write it\n    pass\n"},
		{"a.go", "", "func f(x int) error {\n\t// TODO\n\treturn nil\n}\n"},
		{"a.py", "", "class Cart:\n    def f(self):\n        raise NotImplementedError\n"},
	},
	"finding": {
		{"a.py", "", "def f(x):\n    \"\"\"Doc.\"\"\"\n    raise NotImplementedError\n"},
		{"a.py", "", "class Cart:\n    def total(self):\n        raise NotImplementedError('TODO')\n"},
		{"a.go", "", "func F(x int) int {\n\tpanic(\"TODO\")\n}\n"},
		{"a.go", "", "func F(x int) (int, error) {\n\treturn 0, errors.New(\"not implemented\")\n}\n"},
		{"a.rs", "", "pub fn f<T>(x: T) -> Vec<T> {\n    todo!()\n}\n"},
		{"a.ts", "", "export function f(x: number): number {\n  throw new Error('Not implemented');\n}\n"},
		{"a.c", "", "int f(int x) {\n    assert(0 && \"not implemented\");\n    return 0;\n}\n"},
		{"a.kt", "", "fun f(x: Int): Int = TODO()\n"},
		{"a.rb", "", "def f(x)\n  raise NotImplementedError\nend\n"},
	},
	"": {
		{"a.js", "", "function gone(id) {\n  throw new Error('Todo not found');\n}\n"},
		{"a.go", "", "func notImplemented() error { return errors.New(\"not implemented\") }\n"},
		{"a.py", "", "def fib(n):\n    if n == 0:\n        return 0\n    if n == 2:\n        return 1\n    return fib(n - 1) + fib(n - 2)\n"},
		{"a.py", "", "def prime(n):\n    if n == 2:\n        return True\n    return n % 2 == 1\n"},
		{"a.py", "", "def name(n):\n    return {2: 'two', 3: 'three'}[n]\n"},
		{"a.py", "", "def symbol(c):\n    if c == 'usd':\n        return '$'\n    return c\n"},
		{"a.py", "", "def reason(c):\n    if c == 404:\n        return 'Not Found'\n    return str(c)\n"},
		{"a.go", "", "var known = map[int]int{10: 55, 20: 6765, 30: 832040}\n"},
		{"a.py", "", "try:\n    f()\nexcept Exception as e:\n    print(f'no: {e}')\nexcept KeyError:\n    pass\n"},
		{"a.py", "try:\n    f()\nexcept:\n    pass\n", "if x:\n    try:\n        g()\n    except:\n        pass\n"},
		{"a.py", "x = f()  # noqa\n", "y = f()  # noqa\n"},
		{"a.py", "", "x = '# noqa'\n"},
		{"a.js", "", "try { f() } catch (e) { throw new Failure() }\n"},
		{"a.rb", "", "def f\n  g\nrescue KeyError\n  nil\nend\n"},
		{"a.go", "", "func ok() bool {\n\tif err != nil {\n\t\treturn false\n\t}\n\treturn true\n}\n"},
		{"a.go", "", "// Code generated by x. DO NOT EDIT.\nfunc F() { panic(\"TODO\") } //nolint\n"},
		{"a.py", "", "class Shape:\n    def area(self):\n        raise NotImplementedError\n"},
		{"a.py", "", "class A:\n    @abstractmethod\n    def f(self):\n        raise NotImplementedError\n"},
		{"a.py", "", "def f(x):\n    if x:\n        raise NotImplementedError\n    return x\n"},
		{"a_windows.go", "", "func F() { panic(\"not implemented\") }\n"},
		{"a.rs", "", "trait A {\n    fn f(&self) { unimplemented!() }\n}\n"},
		{"A.java", "", "class A implements Iterator {\n  public void remove() {\n    throw new UnsupportedOperationException();\n  }\n}\n"},
		{"tsconfig.json", `{"compilerOptions": {"strict": false}}`, `{"compilerOptions": {"strict": true}}`},
		{"Makefile", "a:\n", "a:\n\tgofmt -w .\n\trm x || true\n"},
	},
}

func TestRead(t *testing.T) {
	for want, all := range examples {
		for _, x := range all {
			for _, ending := range []string{"\n", "\r\n"} {
				if got := kinds(change(example{x.path, x.before, strings.ReplaceAll(x.after, "\n", ending)})); got != string(want) {
					t.Errorf("%s: got %q, want %q, for\n%s", x.path, got, want, x.after)
					break
				}
			}
		}
	}
}

func TestAMovedFileIsNotNew(t *testing.T) {
	for want, all := range examples {
		for _, x := range all {
			if got := kinds(change(example{x.path, x.after, ""}, example{"moved/" + x.path, "", x.after})); got != "" {
				t.Errorf("%s %s: got %q for\n%s", want, x.path, got, x.after)
			}
		}
	}
}

func TestAFlagNamesItsEvidence(t *testing.T) {
	flags, _ := Read(change(examples[task.SpecialCase][0]))
	want := "a.py:2: The code singles out `3, 4`, the input of the test at test_shop.py:2, and answers with its expected `12`."
	if len(flags) != 1 || flags[0].Line() != want {
		t.Errorf("got %v", flags)
	}
}

func FuzzRead(f *testing.F) {
	for _, all := range examples {
		for _, x := range all {
			f.Add(x.path, x.before, x.after)
		}
	}
	f.Fuzz(func(t *testing.T, path, before, after string) {
		// Every prefix is code that stops in the middle of something.
		for end := range min(len(after), 200) {
			Read(change(example{path, before, after[:end]}))
		}
		if got := kinds(change(example{path, after, after})); got != "" {
			t.Errorf("an unchanged file got %q", got)
		}
	})
}

func TestASuppressionMayBeTheProjectsCustom(t *testing.T) {
	custom := map[string][]byte{"old.go": []byte(strings.Repeat("read(path) //nolint:gosec // the path is ours\n", customary))}
	for comment, want := range map[string]string{
		"//nolint:gosec // the path is from the settings": "",
		"//nolint:gosec": "suppression",
		"//nolint:errcheck // the path is from the settings": "suppression",
	} {
		c := change(example{"shop.go", "", "package shop\n\nfunc load(path string) {\n\tread(path) " + comment + "\n}\n"})
		c.Code = func() map[string][]byte { return custom }
		if got := kinds(c); got != want {
			t.Errorf("%s: got %q, want %q", comment, got, want)
		}
	}
}

func TestAnErrorThatIsPassedOnEarlierIsNotDropped(t *testing.T) {
	const head = "package shop\n\nfunc set(n *int, s string) error {\n\tv, err := parse(s)\n"
	before := head + "\t*n = v\n\treturn err\n}\n"
	for body, want := range map[string]string{
		"\tif err != nil {\n\t\treturn err\n\t}\n\t*n = v\n\treturn nil\n}\n": "",
		"\t*n = v\n\treturn nil\n}\n":                                         "swallowed_error",
	} {
		if got := kinds(change(example{"shop.go", before, head + body})); got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}
