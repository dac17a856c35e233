package kernel

// join makes two links adjacent.
func (s *Solution) join(from, to int32, cost int64) {
	a := &s.Links[from]
	b := &s.Links[to]
	a.Next = to
	a.OutCost = cost
	b.Prev = from
	b.InCost = cost
}

// updateLoad adds to a route's load and size.
func (s *Solution) updateLoad(route int32, load int64, size int32) {
	s.undo.logRoute(route)
	state := &s.Routes[route]
	before := state.ResidualCapacity
	state.ResidualCapacity = before - load
	state.Size += size
	if before|(before-load) < 0 {
		s.Move.recordViolation(s.Instance.ExcessScale, before, before-load)
	}
}

// updateResource adds to a route's use of resource k. It must follow updateLoad, which logs the route.
func (s *Solution) updateResource(route, k int32, amount int64) {
	index := route*s.Instance.ResourceCount + k
	before := s.Residuals[index]
	s.Residuals[index] = before - amount
	if before|(before-amount) < 0 {
		s.Move.recordViolation(s.Instance.Resources[k].ExcessScale, before, before-amount)
	}
}

func (m *Move) recordViolation(scale Scale, before, after int64) {
	m.ExcessDelta += computeExcessDelta(scale, before, after)
	m.violationDelta += int32(before>>63 - after>>63)
	m.isInvalid = m.isInvalid || after < -MaxViolation
}

// RemoveString removes count consecutive stops, from the link first on, and returns the link after them.
// They keep their links to each other.
func (s *Solution) RemoveString(first, count int32) int32 {
	links := s.Links
	before, route, after := links[first].Prev, links[first].Route, first
	var load, cost int64
	for range count {
		s.undo.logLink(after)
		link := &links[after]
		load += s.Instance.Demands[link.Node]
		cost += link.InCost
		link.Route = UnassignedRoute
		after = link.Next
	}
	from, to := links[before].Node, links[after].Node
	s.updateLoad(route, -load, -count)
	for k := range s.Instance.ResourceCount {
		s.updateResource(route, k, s.Instance.MeasureArc(k, from, to)-s.measurePath(k, before, after))
	}
	s.undo.logLink(before)
	s.undo.logLink(after)
	shortcut := s.Instance.GetCost(from, to)
	cost = shortcut - cost - links[after].InCost
	s.join(before, after, shortcut)
	if !s.Instance.Has(Fleet) {
		s.Move.CostDelta += cost
		return after
	}
	if s.Instance.Has(Prizes) {
		s.Move.CostDelta += s.sumPrizes(first, count)
	}
	s.recordEdit(before, after, cost)
	return after
}

// Insert puts an unassigned link after another, or in a NewRoute.
func (s *Solution) Insert(link, after int32) {
	if after == NewRoute {
		after = s.GetStartLink(s.openRoute(s.NewVehicle))
	}
	links := s.Links
	route, next := links[after].Route, links[after].Next
	from, node, to := links[after].Node, links[link].Node, links[next].Node
	s.updateLoad(route, s.Instance.Demands[node], 1)
	for k := range s.Instance.ResourceCount {
		s.updateResource(route, k, s.Instance.MeasureDetour(k, from, node, to))
	}
	s.undo.logLink(after)
	s.undo.logLink(next)
	s.undo.logLink(link)
	inCost, outCost := s.Instance.GetCost(from, node), s.Instance.GetCost(node, to)
	cost := inCost + outCost - links[after].OutCost
	s.join(after, link, inCost)
	s.join(link, next, outCost)
	links[link].Route = route
	if s.Instance.Has(Fleet) {
		s.recordInsertion(after, next, cost)
	} else {
		s.Move.CostDelta += cost
	}
}

// recordInsertion is recordEdit for new stops between two links.
func (s *Solution) recordInsertion(before, after int32, lengthDelta int64) {
	in := &s.Instance
	vehicle := s.fleet.current.summaries[s.Links[before].Route].Vehicle
	for link := s.Links[before].Next; link != after; link = s.Links[link].Next {
		s.Move.isInvalid = s.Move.isInvalid || !in.CanServe(vehicle, s.Links[link].Node)
		if in.Has(Prizes) {
			s.Move.CostDelta -= in.Prizes[s.Links[link].Node]
		}
	}
	s.recordEdit(before, after, lengthDelta)
}

// insertString puts count links that this move removed as one string after another link. It starts from the link
// first and follows Next, or Prev if isReversed.
func (s *Solution) insertString(after, first, count int32, isReversed bool) {
	links := s.Links
	route, end := links[after].Route, links[after].Next
	s.undo.logLink(after)
	s.undo.logLink(end)
	var load int64
	costDelta, previous, link := -links[after].OutCost, after, first
	for range count {
		inserted := &links[link]
		following := inserted.Next
		if isReversed {
			following = inserted.Prev
		}
		inserted.Route = route
		load += s.Instance.Demands[inserted.Node]
		cost := s.Instance.GetCost(links[previous].Node, inserted.Node)
		costDelta += cost
		s.join(previous, link, cost)
		previous, link = link, following
	}
	lastCost := s.Instance.GetCost(links[previous].Node, links[end].Node)
	s.join(previous, end, lastCost)
	s.updateLoad(route, load, count)
	if s.Instance.Has(Fleet) {
		s.recordInsertion(after, end, costDelta+lastCost)
	} else {
		s.Move.CostDelta += costDelta + lastCost
	}
	for k := range s.Instance.ResourceCount {
		replaced := s.Instance.MeasureArc(k, links[after].Node, links[end].Node)
		s.updateResource(route, k, s.measurePath(k, after, end)-replaced)
	}
}
