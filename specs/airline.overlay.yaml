# An airline's written policy as rules, for an agent that serves one customer:
# Tools(context={"user_id": ...}). The API itself enforces none of it.
toolcharter: 3
package: airline_tools
spec: airline.openapi.json
out: ../build

defaults:
  lookups:
    user: {operation: getUser, with: {user_id: context.user_id}}
    reservation: {operation: getReservation, with: {reservation_id: args.reservation_id}}
  let:
    free_bags: # for each passenger
      {regular: {basic_economy: 0, economy: 1, business: 2},
       silver: {basic_economy: 1, economy: 2, business: 3},
       gold: {basic_economy: 2, economy: 3, business: 3}}

tools:
  get_user:
    operation: getUser
    does: Returns the customer's membership, payment methods and reservation ids.
    not_for:
      - {text: Seeing what a reservation holds, use: get_reservation}
    level: read
    rules:
      not_owner: &own_account
        require: args.user_id == context.user_id
        says: You can act only for {context.user_id}.
    inputs:
      user_id:
    output: [user_id, membership, payment_methods, reservations]
    examples:
      - {name: another customer, arguments: {user_id: bo}, context: &ana {user_id: ana}, expect: not_owner}

  get_reservation:
    operation: getReservation
    does: Returns the route, cabin, legs, passengers and bags of one reservation.
    not_for:
      - {text: Seeing whether a leg is on time, use: get_flight}
    level: read
    rules:
      not_owner:
        require: response.user_id == context.user_id
        says: This is not one of the customer's reservations.
        use: get_user
    inputs:
      reservation_id:
    output:
      [reservation_id, origin, destination, flight_type, cabin, flights, passengers,
       created_at, total_baggages, nonfree_baggages, insurance]
    examples:
      - name: another customer's reservation
        arguments: &r1 {reservation_id: R1}
        context: *ana
        given: {response: {user_id: bo}}
        expect: not_owner

  get_flight:
    operation: getFlight
    does: Returns the airports and status of one flight on one day.
    not_for: Searching for flights.
    level: read
    accept: {unconfined-record: A flight belongs to no customer.}
    inputs:
      flight_number:
      date:
    output: [flight_number, date, origin, destination, status]

  book_reservation:
    operation: bookReservation
    does: Books a new trip and takes its payment.
    not_for:
      - {text: Changing a trip that is booked, use: update_reservation_flights}
    level: write
    reversible: false
    approval: never
    accept: {unbounded-amount: The airline refuses payments that do not add up to the fare.}
    let: {sources: "args.payment_methods.map(p, user.payment_methods[p.payment_id].source)", trip: args}
    rules:
      not_owner: *own_account
      passengers:
        require: size(args.passengers) <= 5
        says: A reservation has at most five passengers.
      payment_mix:
        require: >-
          args.payment_methods.all(p, p.payment_id in user.payment_methods) &&
          size(sources.filter(s, s == 'certificate')) <= 1 &&
          size(sources.filter(s, s == 'credit_card')) <= 1 &&
          size(sources.filter(s, s == 'gift_card')) <= 3
        says: >-
          Pay with the customer's own methods: at most one certificate, one credit card
          and three gift cards.
        use: get_user
      bag_allowance: &bag_allowance
        require: >-
          args.nonfree_baggages == math.greatest(0,
          args.total_baggages - size(trip.passengers) * free_bags[user.membership][trip.cabin])
        says: >-
          nonfree_baggages must be the total less the free bags, or 0. Free bags for each
          passenger in basic economy, economy and business: regular 0, 1, 2; silver 1, 2, 3;
          gold 2, 3, 3. This customer is {user.membership}.
    inputs:
      user_id:
      origin:
      destination:
      flight_type:
      cabin:
      flights:
      passengers:
      payment_methods:
      payment_methods[].payment_id:
      payment_methods[].amount: {minimum: 0}
      total_baggages:
      nonfree_baggages:
      insurance:
    output: [id]
    examples:
      - name: two bags, one of them free
        arguments: &booking
          user_id: ana
          origin: JFK
          destination: SEA
          flight_type: one_way
          cabin: economy
          flights: [&out {flight_number: HAT1, date: "2024-05-20"}]
          passengers: [&ana_li {first_name: Ana, last_name: Li, dob: "1990-04-05"}]
          payment_methods: [&by_card {payment_id: card, amount: 250}]
          total_baggages: 2
          nonfree_baggages: 1
          insurance: "no"
        context: *ana
        given: &regular
          user: &user
            membership: regular
            payment_methods: {card: {source: credit_card}, voucher: {source: certificate}}
        expect: ok
      - {name: for another customer, arguments: {<<: *booking, user_id: bo}, context: *ana, given: *regular, expect: not_owner}
      - name: six passengers
        arguments: {<<: *booking, passengers: [*ana_li, *ana_li, *ana_li, *ana_li, *ana_li, *ana_li]}
        context: *ana
        given: *regular
        expect: passengers
      - name: two card payments
        arguments: {<<: *booking, payment_methods: [*by_card, *by_card]}
        context: *ana
        given: *regular
        expect: payment_mix
      - name: paying for a free bag
        arguments: {<<: *booking, nonfree_baggages: 2}
        context: *ana
        given: *regular
        expect: bag_allowance

  cancel_reservation:
    operation: cancelReservation
    does: Cancels a whole trip and refunds it.
    not_for:
      - {text: Dropping or moving one leg, use: update_reservation_flights}
    level: write
    reversible: false
    approval: never
    lock: args.reservation_id
    idempotency: {repeatable: false}
    let: {booked: reservation.created_at}
    lookups:
      legs:
        operation: getFlight
        each: reservation.flights
        with: &leg {flight_number: item.flight_number, date: item.date}
    rules:
      not_owner: &own_reservation
        require: reservation.user_id == context.user_id
        says: This is not one of the customer's reservations.
        use: get_user
      flown:
        require: "!legs.exists(leg, leg.status in ['flying', 'landed'])"
        says: The trip has begun, so it cannot be cancelled.
      not_cancellable: # a time without a zone is in UTC
        require: >-
          reservation.cabin == 'business' || reservation.insurance == 'yes' ||
          legs.exists(leg, leg.status == 'cancelled') ||
          now - timestamp(booked.matches('([Zz]|[+-]..:..)$') ? booked : booked + 'Z') <= duration('24h')
        says: >-
          After 24 hours, a trip can be cancelled only if it is in business, is insured,
          or has a leg that the airline cancelled.
    inputs:
      reservation_id:
    output: [id]
    examples:
      - name: exactly 24 hours after booking
        arguments: *r1
        context: *ana
        given: &fresh
          now: "2024-05-15T15:00:00Z"
          reservation: &trip
            user_id: ana
            origin: JFK
            destination: SEA
            flight_type: one_way
            cabin: economy
            insurance: "no"
            created_at: "2024-05-14T15:00:00Z"
            flights: [*out]
            passengers: [*ana_li]
            total_baggages: 1
          legs: [{status: available}]
        expect: ok
      - {name: a second later, arguments: *r1, context: *ana, given: {<<: *fresh, now: "2024-05-15T15:00:01Z"}, expect: not_cancellable}
      - {name: a leg has landed, arguments: *r1, context: *ana, given: {<<: *fresh, legs: [{status: landed}]}, expect: flown}
      - {name: another customer's trip, arguments: *r1, context: &bo {user_id: bo}, given: *fresh, expect: not_owner}

  update_reservation_flights:
    operation: updateFlights
    does: Replaces every leg of a reservation, or changes its cabin. List the legs that stay too.
    not_for:
      - {text: Going somewhere else, use: book_reservation}
    level: write
    reversible: false
    approval: never
    lock: args.reservation_id
    lookups:
      new_legs: {operation: getFlight, each: args.flights, with: *leg, optional: true}
    let:
      same_legs: >-
        args.flights.map(leg, leg.date + leg.flight_number).sort() ==
        reservation.flights.map(leg, leg.date + leg.flight_number).sort()
    rules:
      not_owner: *own_reservation
      basic_economy:
        require: reservation.cabin != 'basic_economy' || same_legs
        says: A reservation in basic economy keeps its legs. Only its cabin can change.
      route:
        require: >-
          same_legs || size(new_legs) > 0 && new_legs.all(leg, leg != null) &&
          new_legs[0].origin == reservation.origin &&
          new_legs.exists(leg, leg.destination == reservation.destination) &&
          new_legs[size(new_legs) - 1].destination ==
          (reservation.flight_type == 'round_trip' ? reservation.origin : reservation.destination)
        says: >-
          The legs must exist, and go from {reservation.origin} to
          {reservation.destination}{reservation.flight_type == 'round_trip' ? ' and back' : ''}.
        use: get_flight
      payment: &own_card
        require: >-
          args.payment_id in user.payment_methods &&
          user.payment_methods[args.payment_id].source in ['credit_card', 'gift_card']
        says: Pay with one of the customer's credit cards or gift cards.
        use: get_user
    inputs:
      reservation_id:
      cabin:
      flights:
      payment_id:
    idempotency: {repeatable: true}
    output: [id]
    examples:
      - name: another day
        arguments: &move
          {reservation_id: R1, cabin: economy, payment_id: card, flights: [{flight_number: HAT1, date: "2024-05-21"}]}
        context: *ana
        given: &movable {user: *user, reservation: *trip, new_legs: [{origin: JFK, destination: SEA}]}
        expect: ok
      - name: another day, in basic economy
        arguments: *move
        context: *ana
        given: &basic {<<: *movable, reservation: {<<: *trip, cabin: basic_economy}}
        expect: basic_economy
      - {name: only the cabin of basic economy, arguments: {<<: *move, flights: [*out]}, context: *ana, given: *basic, expect: ok}
      - name: to another city
        arguments: *move
        context: *ana
        given: {<<: *movable, new_legs: [{origin: JFK, destination: LAX}]}
        expect: route
      - {name: paid by certificate, arguments: {<<: *move, payment_id: voucher}, context: *ana, given: *movable, expect: payment}
      - {name: another customer's trip, arguments: *move, context: *bo, given: *movable, expect: not_owner}

  update_reservation_baggages:
    operation: updateBaggages
    does: Sets how many checked bags a reservation has, and takes payment for those not free.
    not_for: Removing bags.
    level: write
    reversible: false
    approval: never
    lock: args.reservation_id
    let: {trip: reservation}
    rules:
      not_owner: *own_reservation
      payment: *own_card
      bags_removed:
        require: args.total_baggages >= reservation.total_baggages
        says: Bags cannot be removed, and the reservation has {reservation.total_baggages}.
      bag_allowance: *bag_allowance
    inputs:
      reservation_id:
      total_baggages:
      nonfree_baggages:
      payment_id:
    idempotency: {repeatable: true}
    output: [id]
    examples:
      - name: a second bag, paid for
        arguments: &bags {reservation_id: R1, total_baggages: 2, nonfree_baggages: 1, payment_id: card}
        context: *ana
        given: &booked {user: *user, reservation: *trip}
        expect: ok
      - {name: a second bag for nothing, arguments: {<<: *bags, nonfree_baggages: 0}, context: *ana, given: *booked, expect: bag_allowance}
      - {name: one bag fewer, arguments: {<<: *bags, total_baggages: 0}, context: *ana, given: *booked, expect: bags_removed}
      - {name: someone else's card, arguments: {<<: *bags, payment_id: other}, context: *ana, given: *booked, expect: payment}
      - {name: another customer's trip, arguments: *bags, context: *bo, given: *booked, expect: not_owner}

  update_reservation_passengers:
    operation: updatePassengers
    does: Replaces the names and birth dates of those who travel.
    not_for: Adding or removing a passenger.
    level: write
    reversible: false
    approval: never
    lock: args.reservation_id
    rules:
      not_owner: *own_reservation
      passengers:
        require: size(args.passengers) == size(reservation.passengers)
        says: The number of passengers must stay {size(reservation.passengers)}.
    inputs:
      reservation_id:
      passengers:
    idempotency: {repeatable: true}
    output: [id]
    examples:
      - name: one more passenger
        arguments: &two {reservation_id: R1, passengers: [*ana_li, *ana_li]}
        context: *ana
        given: {reservation: *trip}
        expect: passengers
      - {name: another customer's trip, arguments: *two, context: *bo, given: {reservation: *trip}, expect: not_owner}

  send_certificate:
    operation: sendCertificate
    does: Gives the customer a travel certificate for a cancelled or delayed flight.
    not_for:
      - {text: Refunding a trip, use: cancel_reservation}
    level: write
    reversible: false
    approval: never
    lookups:
      trips: {operation: getReservation, each: user.reservations, with: {reservation_id: item}, optional: true}
      legs:
        operation: getFlight
        each: trips.filter(trip, trip != null).map(trip, trip.flights).flatten().distinct()
        with: *leg
        optional: true
    rules:
      not_owner: *own_account
      compensation:
        require: >-
          cel.bind(disrupted, legs.filter(leg, leg != null && leg.status in ['cancelled', 'delayed']),
          trips.exists(trip, trip != null && trip.user_id == context.user_id &&
          (user.membership in ['silver', 'gold'] || trip.insurance == 'yes' || trip.cabin == 'business') &&
          disrupted.exists(leg,
          trip.flights.exists(own, own.flight_number == leg.flight_number && own.date == leg.date) &&
          args.amount == size(trip.passengers) * (leg.status == 'cancelled' ? 100 : 50))))
        says: >-
          A certificate is 100 for each passenger of a cancelled flight, or 50 for a delayed
          one. It is only for silver and gold members, and insured or business trips.
    inputs:
      user_id:
      amount:
    output: [id]
    examples:
      - name: a delay on an insured trip
        arguments: &fifty {user_id: ana, amount: 50}
        context: *ana
        given: &delay
          user: {membership: regular, reservations: [R1]}
          trips: [{<<: *trip, insurance: "yes"}]
          legs: [{<<: *out, status: delayed}]
        expect: ok
      - {name: too much for a delay, arguments: {user_id: ana, amount: 100}, context: *ana, given: *delay, expect: compensation}
      - {name: a delay with no insurance, arguments: *fifty, context: *ana, given: {<<: *delay, trips: [*trip]}, expect: compensation}
      - {name: for another customer, arguments: *fifty, context: *bo, given: *delay, expect: not_owner}
