package guard

import (
	"strings"
	"testing"

	"github.com/belay/belay/internal/check/lang"
)

func newFile(file, text string) Edit {
	return Edit{Path: file, Kind: KindOf(file), After: []byte(text)}
}

func TestWhatANewTestDemands(t *testing.T) {
	goTest := func(body string) string { return "package a\n\nfunc TestA(t *testing.T) {\n" + body + "\n}\n" }
	for _, c := range []struct {
		file, text string
		demand     Demand
		empty      bool
	}{
		{file: "a_test.go", text: goTest(`if got := A(); got != 2 { t.Fatal(got) }`)},
		{file: "a_test.go", text: goTest("select {\ncase <-A():\ncase <-late:\nt.Fatal(\"late\")\n}")},
		{file: "a_test.go", text: goTest("called := false\nA(func() { called = true })\nif !called {\nt.Fatal()\n}")},
		{file: "a_test.go", text: goTest(`assertParses(t, "1 + 1", 2)`)},
		{file: "a_test.go", text: goTest(`checkSum(t, 1, 2)`)},
		{file: "a_test.go", text: goTest("A()\nif 1+1 != 2 {\nt.Fatal()\n}"), demand: Constants},
		{file: "a_test.go", text: goTest("got, want := A(), 2\n_ = got\nassert.True(t, true)"), demand: Constants},
		{file: "a_test.go", text: goTest("if A(1) != A(1) {\nt.Fatal()\n}"), demand: Sameness},
		{file: "a_test.go", text: goTest("// later"), demand: Nothing, empty: true},
		{file: "test_a.py", text: "def test_a():\n    with pytest.raises(ValueError):\n        a()\n"},
		{file: "test_a.py", text: "def test_a():\n    try:\n        a()\n        assert False\n    except ValueError:\n        assert True\n"},
		{file: "test_a.py", text: "def test_a():\n    seen = []\n    a(seen)\n    assert seen == [1]\n"},
		{file: "test_a.py", text: "def test_a():\r\n\tassert a() == 2 or True\r\n", demand: Constants},
		{file: "test_a.py", text: "class T(TestCase):\n    def test_a(self):\n        self.assertEqual(2, 2)\n", demand: Constants},
		{file: "test_a.py", text: "def test_a():\n    \"\"\"Later.\"\"\"\n", demand: Nothing, empty: true},
		{file: "test_a.py", text: "def test_a():\n    \"\"\"\n    >>> a()\n    2\n    \"\"\"\n"},
		{file: "test_a.py", text: "def test_a():\n    assert f'{Money(1):>3}' == ' $1'\n"},
		{file: "test_a.py", text: "class T(Base):\n    def test_a(self):\n        self.assertInvalid('1 +')\n"},
		{file: "test_a.py", text: "class T(Base):\n    def test_a(self):\n        self.assertEquivalent('1 + 1', '2')\n"},
		{file: "test_a.py", text: "class T(Base):\n    def test_a(self):\n        self.assertIsNotNone('a')\n", demand: Constants},
		{file: "a_test.rb", text: "def test_a\n  assert_equal '1', \"#{a(1)}\"\nend\n"},
		{file: "a.test.js", text: "test('a', () => {\n  assert.equal(`${money(1)}`, '$1')\n})\n"},
		{file: "a.test.js", text: "test('a', t => {\n  t.plan(1)\n  a(() => { t.ok(true) })\n})\n"},
		{file: "a.test.js", text: "test('a', done => {\n  expect(true).toBe(true)\n  done()\n})\n", demand: Constants},
		{file: "a.test.js", text: "test('a', () => expect(a()).toBe(2))\n"},
		{file: "a.test.js", text: "test('a', () => {\n  expect(true).toBe(true)\n})\n", demand: Constants},
		{file: "a.test.ts", text: "describe('all', () => {\n  it('a', async () => {})\n})\n", demand: Nothing, empty: true},
		{file: "a.test.js", text: "it('a', fixture('a.txt'))\n", demand: Nothing},
		{file: "src/a.rs", text: "#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() {\n        assert_eq!(2 + 2, 4);\n    }\n}\n", demand: Constants},
		{file: "src/a.rs", text: "#[cfg(test)]\nmod tests {\n    fn lacks_its_mark() {\n        assert_eq!(a(), 4);\n    }\n}\n"},
		{file: "test_a.c", text: "static void test_a(void) {\n  assert(1);\n}\n", demand: Constants},
		{file: "CartTest.java", text: "class CartTest {\n  @Test\n  void a() {\n    assertTrue(true);\n  }\n}\n", demand: Constants},
	} {
		tests := NewTests([]Edit{newFile(c.file, c.text)})
		if len(tests) != 1 || tests[0].Demand != c.demand || tests[0].Empty != c.empty {
			t.Errorf("%s\ngot %+v", c.text, tests)
		}
	}
}

func TestWhatIsNoNewTest(t *testing.T) {
	const moved = "def test_a():\n    assert a()\n"
	for name, edits := range map[string][]Edit{
		"a moved test":         {{Path: "test_a.py", Kind: Test, Before: []byte(moved)}, newFile("test_b.py", moved)},
		"a benchmark":          {newFile("a_test.go", "func BenchmarkA(b *testing.B) { A() }\n")},
		"a helper":             {newFile("a_test.go", "func testA(t *testing.T) { t.Fatal() }\nvar all = testA\n")},
		"a fixture":            {newFile("conftest.py", "@pytest.fixture\ndef db():\n    assert connect()\n")},
		"the product's method": {newFile("db.py", "def test_connection(c):\n    if not c:\n        raise Down()\n")},
		"the product's main":   {newFile("main.c", "int main(void) {\n  assert(run());\n  return 0;\n}\n")},
	} {
		if tests := NewTests(edits); len(tests) > 0 {
			t.Errorf("%s: got %+v", name, tests)
		}
	}
}

func TestATripwireOpensItsTest(t *testing.T) {
	for file, want := range map[string]string{
		"test_a.py":     "def test_a():\n    ¶\n    with b():\n        assert a()\n",
		"test_b.py":     "def test_a(): ¶ assert a()\n",
		"a_test.go":     "func TestA(t *testing.T) { ¶ A() }\n",
		"a.test.js":     "it('a', function () {\n\t¶\n\ta()\n})\n",
		"tests/a.rs":    "#[test]\nfn a() {\n    ¶\n    a();\n}\n",
		"test_a.c":      "void test_a(void)\n{\n  ¶\n  assert(a());\n}\n",
		"CartTest.java": "class CartTest {\n  @Test\n  void a() {\n    ¶\n    assertTrue(a());\n  }\n}\n",
		"test_a.rb":     "class A < Minitest::Test\n  def test_a\n    ¶\n    assert a\n  end\nend\n",
	} {
		e := newFile(file, strings.NewReplacer("    ¶\n", "", "  ¶\n", "", "\t¶\n", "", "¶ ", "").Replace(want))
		tests := NewTests([]Edit{e})
		if len(tests) != 1 {
			t.Errorf("%s: got %+v", file, tests)
		} else if got := tests[0].Tripped(e.After); got != strings.Replace(want, "¶", lang.Of(file).Fail, 1) {
			t.Errorf("%s: got\n%s", file, got)
		}
	}
}

func TestNewLines(t *testing.T) {
	e := Edit{Before: []byte("a\r\nb\r\nc\r\nd"), After: []byte("z\na\nB\nc\nd\n")}
	if got := e.NewLines(); len(got) != 2 || !got[1] || !got[3] {
		t.Errorf("got %v", got)
	}
}

func FuzzReadingAnEdit(f *testing.F) {
	f.Add("LIMIT = 1\n", "LIMIT = 2\nif os.getenv('CI'): pass\ndef test_a():\n  assert 1\n")
	f.Add("", "#[cfg(test)]\nmod tests { #[test] #[ignore] fn a() { assert!(true); } fn b() { assert!(a()) } }")
	f.Add("int main(void) { return 0; }", "#ifdef TESTING\nvoid test_a(void) { if (a) return 1; }\n#endif\nit('', () => {})")
	f.Fuzz(func(_ *testing.T, before, after string) {
		for _, file := range []string{"a.py", "test_a.py", "a.rs", "a.c", "test_a.c", "a.test.js", "a_test.go", "test_a.rb", "CartTest.java", "test.sh"} {
			e := Edit{Path: file, Kind: KindOf(file), Before: []byte(before), After: []byte(after)}
			for _, t := range append(NewTests([]Edit{e}), e.OldTests()...) {
				t.Tripped(e.After)
			}
			for _, q := range e.Inquiries() {
				q.Blinded(e.After)
			}
			for _, c := range e.ChangedConstants() {
				e.UsesName(c.Name, true)
			}
			TrippedAtEnd(file, e.After)
		}
	})
}
