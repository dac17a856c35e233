module github.com/activeroute/activeroute/deploy

go 1.26.0

require (
	k8s.io/api v0.37.4
	k8s.io/apimachinery v0.37.4
)
