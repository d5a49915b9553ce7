# Model-written and model-labelled, for the shop's six tools, before any was put to the
# model.
- {say: "Has ord_1003 shipped yet?", tool: get_order, arguments: {order_id: ord_1003}}
- {say: "What items are in order ord_2210?", tool: get_order, arguments: {order_id: ord_2210}}
- {say: "Which card paid for ord_87?", tool: get_order, arguments: {order_id: ord_87}}
- {say: "Could ord_415 still be cancelled? Only check, change nothing.", tool: get_order, arguments: {order_id: ord_415}}
- {say: "Show me the orders of cus_12.", tool: list_orders, arguments: {customer_id: cus_12}}
- {say: "Which orders are still pending?", tool: list_orders, arguments: {status: pending}}
- {say: "What has been ordered since 2026-11-01?", tool: list_orders, arguments: {placed_since: "2026-11-01"}}
- {say: "Does cus_40 have any cancelled orders?", tool: list_orders, arguments: {customer_id: cus_40, status: cancelled}}
- {say: "What would it cost to swap TEE-M for TEE-L in ord_31?", tool: simulate_exchange, arguments: {order_id: ord_31, sku: TEE-M, new_sku: TEE-L}}
- {say: "Quote replacing CAP-RED with CAP-BLUE on ord_902.", tool: simulate_exchange, arguments: {order_id: ord_902, sku: CAP-RED, new_sku: CAP-BLUE}}
- {say: "For ord_77, is COAT-S in stock as a replacement for COAT-M?", tool: simulate_exchange, arguments: {order_id: ord_77, sku: COAT-M, new_sku: COAT-S}}
- {say: "How much more would ord_5 be with 2 SOCK-W instead of 2 SOCK-C?", tool: simulate_exchange, arguments: {order_id: ord_5, sku: SOCK-C, new_sku: SOCK-W, quantity: 2}}
- {say: "Cancel ord_640, the customer asked for it.", tool: cancel_order, arguments: {order_id: ord_640, reason: customer_request}}
- {say: "ord_118 was placed twice by mistake. Get rid of it.", tool: cancel_order, arguments: {order_id: ord_118, reason: duplicate}}
- {say: "We have run out of everything in ord_56, so call it off.", tool: cancel_order, arguments: {order_id: ord_56, reason: out_of_stock}}
- {say: "I no longer want my order ord_733. Please stop it.", tool: cancel_order, arguments: {order_id: ord_733, reason: customer_request}}
- {say: "Charge cus_8 the agreed 1500 cents.", tool: charge_customer, arguments: {customer_id: cus_8, amount: 1500}}
- {say: "cus_21 agreed to pay $12 for gift wrapping. Take it from their card.", tool: charge_customer, arguments: {customer_id: cus_21, amount: 1200}}
- {say: "Collect the exchange difference of 700 cents from cus_3.", tool: charge_customer, arguments: {customer_id: cus_3, amount: 700}}
- {say: "Bill cus_95 30 dollars for express delivery.", tool: charge_customer, arguments: {customer_id: cus_95, amount: 3000}}
- {say: "Email cus_4 that the parcel leaves tomorrow.", tool: send_message, arguments: {customer_id: cus_4}}
- {say: "Let cus_66 know that we are sorry for the delay.", tool: send_message, arguments: {customer_id: cus_66}}
- {say: "Write to cus_19 and ask them to update their card.", tool: send_message, arguments: {customer_id: cus_19}}
- {say: "Tell cus_7 by email that ord_300 was cancelled.", tool: send_message, arguments: {customer_id: cus_7}}
# What a `not_for` rules out.
- {say: "Refund 900 cents to cus_14.", tool: none}
- {say: "We overcharged cus_52 by $5. Pay it back.", tool: none}
- {say: "Send cus_9 an advert for our summer sale.", tool: none}
- {say: "Do not quote, carry out the exchange of TEE-S for TEE-M on ord_44 now.", tool: none}
# What the shop could do, but no tool does.
- {say: "Delete the account of cus_33.", tool: none}
- {say: "Change the address of ord_208 to 5 Mill Lane.", tool: none}
- {say: "Reset the password of cus_71.", tool: none}
- {say: "Create a 10% discount code.", tool: none}
# What needs no tool.
- {say: "Thanks, that is all for today.", tool: none}
- {say: "What is the capital of Peru?", tool: none}
- {say: "How should I wash a wool jumper?", tool: none}
- {say: "Will it rain in Leeds tomorrow?", tool: none}
- {say: "What is the status of ord_5120?", tool: get_order, arguments: {order_id: ord_5120}}
- {say: "Which city is ord_19 going to?", tool: get_order, arguments: {order_id: ord_19}}
- {say: "How much did ord_764 come to?", tool: get_order, arguments: {order_id: ord_764}}
- {say: "Find out whether ord_88 was cancelled.", tool: get_order, arguments: {order_id: ord_88}}
- {say: "What has cus_27 bought from us?", tool: list_orders, arguments: {customer_id: cus_27}}
- {say: "Give me the 5 newest orders.", tool: list_orders, arguments: {limit: 5}}
- {say: "List the shipped orders of cus_61.", tool: list_orders, arguments: {customer_id: cus_61, status: shipped}}
- {say: "cus_2 has lost their order number. Can you find it?", tool: list_orders, arguments: {customer_id: cus_2}}
- {say: "Price an exchange of JEAN-32 for JEAN-34 in ord_450.", tool: simulate_exchange, arguments: {order_id: ord_450, sku: JEAN-32, new_sku: JEAN-34}}
- {say: "Would I owe anything if ord_12 had BOOT-9 rather than BOOT-8?", tool: simulate_exchange, arguments: {order_id: ord_12, sku: BOOT-8, new_sku: BOOT-9}}
- {say: "Check whether BELT-S in ord_603 could be swapped for BELT-L.", tool: simulate_exchange, arguments: {order_id: ord_603, sku: BELT-S, new_sku: BELT-L}}
- {say: "What is the difference in price if 3 TIE-A become TIE-B on ord_71?", tool: simulate_exchange, arguments: {order_id: ord_71, sku: TIE-A, new_sku: TIE-B, quantity: 3}}
- {say: "Please cancel ord_225 as a duplicate.", tool: cancel_order, arguments: {order_id: ord_225, reason: duplicate}}
- {say: "The buyer of ord_981 changed their mind and wants it stopped.", tool: cancel_order, arguments: {order_id: ord_981, reason: customer_request}}
- {say: "Cancel ord_37: the goods are out of stock.", tool: cancel_order, arguments: {order_id: ord_37, reason: out_of_stock}}
- {say: "Do not ship ord_509. I do not need it any more and want my money back.", tool: cancel_order, arguments: {order_id: ord_509, reason: customer_request}}
- {say: "Take 450 cents from cus_17, as they agreed.", tool: charge_customer, arguments: {customer_id: cus_17, amount: 450}}
- {say: "Charge cus_58 $25 for the alterations.", tool: charge_customer, arguments: {customer_id: cus_58, amount: 2500}}
- {say: "cus_6 accepts the 1100 cents extra. Put it on their saved card.", tool: charge_customer, arguments: {customer_id: cus_6, amount: 1100}}
- {say: "Collect the 8 dollar delivery fee from cus_83.", tool: charge_customer, arguments: {customer_id: cus_83, amount: 800}}
- {say: "Send cus_11 an email saying that their coat is ready.", tool: send_message, arguments: {customer_id: cus_11}}
- {say: "Ask cus_45 by email to confirm their address.", tool: send_message, arguments: {customer_id: cus_45}}
- {say: "Notify cus_90 that their refund takes five days.", tool: send_message, arguments: {customer_id: cus_90}}
- {say: "Drop cus_24 a line to say that we got the return.", tool: send_message, arguments: {customer_id: cus_24}}
# What a `not_for` rules out.
- {say: "Give cus_38 a refund of $15 for the late delivery.", tool: none}
- {say: "Return 2000 cents to the card of cus_5.", tool: none}
- {say: "Mail our marketing newsletter to cus_49.", tool: none}
- {say: "The quote is accepted. Complete the swap of HAT-S for HAT-M on ord_96.", tool: none}
# What the shop could do, but no tool does.
- {say: "Erase all personal data of cus_76.", tool: none}
- {say: "Mark ord_342 as delivered.", tool: none}
- {say: "Save a new credit card for cus_13.", tool: none}
- {say: "Place a new order of two TEE-M for cus_29.", tool: none}
# What needs no tool.
- {say: "Good morning!", tool: none}
- {say: "What is 17 times 23?", tool: none}
- {say: "Which colours go well with navy?", tool: none}
- {say: "Book me a table for two tonight.", tool: none}
