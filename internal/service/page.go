package service

import (
	"context"
	"crypto/rand"
	"net/http"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/belay/belay/internal/service/webui"
)

// openPagePort keeps the last port of Belay's own page where it can. A page that has moved
// gets a new secret, since whoever has the old port may have been sent the old key.
func (s *instance) openPagePort(ctx context.Context) (err error) {
	if s.Page == nil {
		return nil
	}
	last := &s.state.Home.Page
	if s.pagePort, err = s.openPort(ctx, last.Address.Port()); err != nil {
		return err
	}
	if address := ListenAddress(s.pagePort); address != last.Address || last.Secret == "" {
		*last = webui.Page{Address: address, Secret: rand.Text()}
	}
	return nil
}

// servePage counts each of the owner's requests as a client, so the service does not idle
// out under someone who is reading.
func (s *instance) servePage() {
	if s.Page == nil {
		return
	}
	locator := &Locator{options: s.Options, resolved: true, want: s.want, outside: Conn{Client: s.conn.Client, Server: s.conn.Server}}
	routes := s.Page(&s.conn, locator)
	counted := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = os.Chtimes(s.dir.path(clientsLock), time.Time{}, time.Now()) // at worst, the page says that the service has stopped
		routes.ServeHTTP(w, r)
	})
	s.cleanup.add(s.state.Home.Page.Serve(s.pagePort, counted, zap.NewStdLog(s.log.file.Named("page"))))
}

// PageLink returns the link to a path of Belay's own page. The link is a credential.
func (c *Conn) PageLink(path string) (string, error) {
	if !c.page.Address.IsValid() {
		return "", configErrorf("the service that runs is an older Belay, which has no page; run `belay stop` and try again")
	}
	return c.page.Link(path), nil
}
