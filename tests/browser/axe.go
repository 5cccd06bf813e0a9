package browser

import "os"

// Inaccessible returns what axe-core finds serious or critical in the page as it is now.
// It skips the test unless BELAY_TEST_AXE names axe.min.js.
func (tab *Tab) Inaccessible() []string {
	tab.t.Helper()
	path := os.Getenv("BELAY_TEST_AXE")
	if path == "" {
		lack(tab.t, "set BELAY_TEST_AXE to the axe.min.js of npm's axe-core")
	}
	if !Eval[bool](tab, `"axe" in window`) {
		source, err := os.ReadFile(path)
		if err != nil {
			tab.t.Fatal(err)
		}
		Eval[bool](tab, string(source)+"\n;true")
	}
	return Eval[[]string](tab, `axe.run({resultTypes: ["violations"], preload: false}).then(result => result.violations
		.filter(v => v.impact == "serious" || v.impact == "critical")
		.flatMap(v => v.nodes.slice(0, 4).map(n => v.id + " at " + n.target + ": " + n.failureSummary)))`)
}
