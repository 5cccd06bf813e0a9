package scripted

import "net/http"

func (s *Server) routeResponses(_ *http.ServeMux) {}
