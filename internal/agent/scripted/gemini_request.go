package scripted

import "net/http"

func (s *Server) routeGemini(_ *http.ServeMux) {}
