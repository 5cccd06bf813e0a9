package knowledge

import (
	"context"

	"github.com/belay/belay/internal/workspace"
)

// Exchange gives the remote this repository's lessons, and takes those of other machines.
func (b *Base) Exchange(ctx context.Context, link *workspace.Link) error {
	return b.shelf.Exchange(ctx, link)
}
