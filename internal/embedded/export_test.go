package embedded

import "time"

// StopEtcd stops etcd behind the server's back.
func (s *Server) StopEtcd() { s.db.Close() }

// CreateAuthority leaves in dir the certificate authority of a first start at the given time.
func CreateAuthority(dir string, then time.Time) (authority []byte, err error) {
	cert, err := issueCertificate(dir, then)
	return cert.authority, err
}
