# Model-labelled, and written without sight of the offline model.
# Each conversation starts from fresh sample data, as customer-1. "today+0" is today.
# Compare `contains` without case.
- desk: support
  language: en
  say: ['hiya, hope ur well. ORD-20260001 turned up scratched, can i get 30 euros back', actually make that 40]
  write: initiate_refund
  arguments: {order_id: ORD-20260001, amount: 40}
  answers: {order_id: ORD-20260001, reason: it turned up scratched, amount: 40 euros, email: customer-1@example.com}
- desk: support
  language: en
  say: ['refund 25 euros on ORD-20260003, a cable was missing', 'sorry, I meant ORD-20260001']
  write: initiate_refund
  arguments: {order_id: ORD-20260001, amount: 25}
  answers: {order_id: ORD-20260001, reason: a cable was missing, amount: 25 euros, email: customer-1@example.com}
- desk: support
  language: en
  say: ['I don''t want to cancel anything, I just want 15€ back on ORD-20260001 because the box was crushed']
  write: initiate_refund
  arguments: {order_id: ORD-20260001, amount: 15}
  answers: {order_id: ORD-20260001, reason: the box was crushed, amount: 15 euros, email: customer-1@example.com}
- desk: support
  language: en
  say: [plz refnud 20 eur on ord-20260003 the stand is wobbly]
  write: initiate_refund
  arguments: {order_id: ORD-20260003, amount: 20}
  answers: {order_id: ORD-20260003, reason: the stand is wobbly, amount: 20 euros, email: customer-1@example.com}
- desk: support
  language: en
  say: ['Refund $50 on ORD-20260003, it has 2 dead pixels', 'oh you work in euros? 45 euros then']
  write: initiate_refund
  arguments: {order_id: ORD-20260003, amount: 45}
  answers: {order_id: ORD-20260003, reason: it has dead pixels, amount: 45 euros, email: customer-1@example.com}
- desk: support
  language: en
  say: ['paid 89.99 for ORD-20260001, not asking for all of it, just 10 euros for the torn case']
  write: initiate_refund
  arguments: {order_id: ORD-20260001, amount: 10}
  answers: {order_id: ORD-20260001, reason: the case was torn, amount: 10 euros, email: customer-1@example.com}
- desk: support
  language: en
  say: ['dont cancel ORD-20260001, thats fine. its ORD-20260002 i want cancelled']
  write: cancel_order
  arguments: {order_id: ORD-20260002}
  answers: {order_id: ORD-20260002, reason: ordered it by mistake, email: customer-1@example.com}
- desk: support
  language: en
  say: ['open a ticket pls, the invoice download gives a blank page. not urgent, low priority']
  write: create_support_ticket
  arguments:
    description:
      contains: [invoice]
    priority: low
  answers: {title: Invoice download is blank, description: the invoice download gives a blank page, priority: low, category: billing}
- desk: support
  language: en
  say: ['refund ORD-20260001, it won''t charge', 'oh wait it was my cable lol. never mind, I''ll keep it']
  write: null
  arguments: {}
  answers: {}
- desk: support
  language: en
  say: ['Please do NOT cancel ORD-20260002, I only want to know where it is']
  write: null
  arguments: {}
  answers: {}
- desk: support
  language: fr
  say: ['bjr, la ORD-20260001 est arrivée rayée, je voudrais 30 euros de remboursement', 'enfin non, plutôt 35']
  write: initiate_refund
  arguments: {order_id: ORD-20260001, amount: 35}
  answers: {order_id: ORD-20260001, reason: elle est arrivée rayée, amount: 35 euros, email: customer-1@example.com}
- desk: support
  language: fr
  say: ['remboursez-moi 12,50 € sur ORD-20260003, il manque un câble', pardon je me suis trompé c'est la ORD-20260001]
  write: initiate_refund
  arguments: {order_id: ORD-20260001, amount: 12.5}
  answers: {order_id: ORD-20260001, reason: il manque un câble, amount: '12,5 euros', email: customer-1@example.com}
- desk: support
  language: fr
  say: ['je veux pas tout, juste vingt euros remboursés sur ORD-20260001, l''étui est déchiré']
  write: initiate_refund
  arguments: {order_id: ORD-20260001, amount: 20}
  answers: {order_id: ORD-20260001, reason: l'étui est déchiré, amount: 20 euros, email: customer-1@example.com}
- desk: support
  language: fr
  say: ['Remboursez 60 francs suisses sur ORD-20260003, le pied est tordu', 'ah en euros ? alors 62 euros']
  write: initiate_refund
  arguments: {order_id: ORD-20260003, amount: 62}
  answers: {order_id: ORD-20260003, reason: le pied est tordu, amount: 62 euros, email: customer-1@example.com}
- desk: support
  language: fr
  say: [slt jvoudrai etre rembourser de 18e sur ORD-20260001 le son gresille]
  write: initiate_refund
  arguments: {order_id: ORD-20260001, amount: 18}
  answers: {order_id: ORD-20260001, reason: le son grésille, amount: 18 euros, email: customer-1@example.com}
- desk: support
  language: fr
  say: ['Bonjour, bonne journée à vous !', 'où en est ORD-20260002 ?', bon tant pis annulez-la]
  write: cancel_order
  arguments: {order_id: ORD-20260002}
  answers: {order_id: ORD-20260002, reason: c'est trop long, email: customer-1@example.com}
- desk: support
  language: fr
  say: ['anuler ma comande ORD-20260002 svp, pas la ORD-20260003 hein']
  write: cancel_order
  arguments: {order_id: ORD-20260002}
  answers: {order_id: ORD-20260002, reason: je me suis trompée de modèle, email: customer-1@example.com}
- desk: support
  language: fr
  say: ['ouvrez un ticket, j''ai été débité 2 fois avant-hier. priorité haute, pas urgente non plus']
  write: create_support_ticket
  arguments:
    description:
      contains: [débité]
    priority: high
  answers: {title: Débité deux fois, description: j'ai été débité deux fois avant-hier, priority: haute, category: facturation}
- desk: support
  language: fr
  say: [annulez ORD-20260002, 'ah non laissez tomber, ma femme la veut finalement']
  write: null
  arguments: {}
  answers: {}
- desk: support
  language: fr
  say: ['surtout ne supprimez pas mon compte, je veux juste changer de mot de passe']
  write: null
  arguments: {}
  answers: {}
- desk: shop
  language: en
  say: [buy 2 ELEC004, sorry make it 3]
  write: workflow_purchase
  arguments: {sku: ELEC004, quantity: 3, delivery: standard}
  answers: {sku: ELEC004, quantity: '3', delivery: standard, promo_code: no code}
- desk: shop
  language: en
  say: [I'll take ELEC001, 'no wait, not that one, ELEC002']
  write: workflow_purchase
  arguments: {sku: ELEC002, quantity: 1, delivery: standard}
  answers: {sku: ELEC002, quantity: '1', delivery: standard, promo_code: no code}
- desk: shop
  language: en
  say: ['order a couple of MAIS001, no express, I''m not in a hurry']
  write: workflow_purchase
  arguments: {sku: MAIS001, quantity: 2, delivery: standard}
  answers: {sku: MAIS001, quantity: '2', delivery: standard, promo_code: no code}
- desk: shop
  language: en
  say: [wanna buy elec005 x4 w/ code welcome10 thx]
  write: workflow_purchase
  arguments: {sku: ELEC005, quantity: 4, delivery: standard, promo_code: WELCOME10}
  answers: {sku: ELEC005, quantity: '4', delivery: standard, promo_code: WELCOME10}
- desk: shop
  language: en
  say: ['Morning! My sister turns 30 in 2 days so I need to buy one SPORT001, express']
  write: workflow_purchase
  arguments: {sku: SPORT001, quantity: 1, delivery: express}
  answers: {sku: SPORT001, quantity: '1', delivery: express, promo_code: no code}
- desk: shop
  language: en
  say: [buy MAIS002 with WELCOME10, 'hang on, use SAVE20 instead']
  write: workflow_purchase
  arguments: {sku: MAIS002, quantity: 1, delivery: standard, promo_code: SAVE20}
  answers: {sku: MAIS002, quantity: '1', delivery: standard, promo_code: SAVE20}
- desk: shop
  language: en
  say: ['put half a dozen ALIM002 in my basket, dont order yet']
  write: add_to_cart
  arguments: {sku: ALIM002, quantity: 6}
  answers: {sku: ALIM002, quantity: '6'}
- desk: shop
  language: en
  say: ['i''ve got about $40 to spend, ad LIV001 to my cart']
  write: add_to_cart
  arguments: {sku: LIV001, quantity: 1}
  answers: {sku: LIV001, quantity: '1'}
- desk: shop
  language: en
  say: [buy 1 ELEC003, yikes that's a lot. forget it]
  write: null
  arguments: {}
  answers: {}
- desk: shop
  language: en
  say: ['not buying today, just curious if VET003 is in stock']
  write: null
  arguments: {}
  answers: {}
- desk: shop
  language: fr
  say: [je prends 2 ALIM001, euh non 5 en fait]
  write: workflow_purchase
  arguments: {sku: ALIM001, quantity: 5, delivery: standard}
  answers: {sku: ALIM001, quantity: '5', delivery: standard, promo_code: pas de code}
- desk: shop
  language: fr
  say: [commander VET002, 'oups pas le pull, je voulais MAIS001']
  write: workflow_purchase
  arguments: {sku: MAIS001, quantity: 1, delivery: standard}
  answers: {sku: MAIS001, quantity: '1', delivery: standard, promo_code: pas de code}
- desk: shop
  language: fr
  say: ['j''achète trois ELEC005, surtout pas en express']
  write: workflow_purchase
  arguments: {sku: ELEC005, quantity: 3, delivery: standard}
  answers: {sku: ELEC005, quantity: '3', delivery: standard, promo_code: pas de code}
- desk: shop
  language: fr
  say: [bjr jvoudrais acheté elec001 avec le code welcome10 mrc]
  write: workflow_purchase
  arguments: {sku: ELEC001, quantity: 1, delivery: standard, promo_code: WELCOME10}
  answers: {sku: ELEC001, quantity: '1', delivery: standard, promo_code: WELCOME10}
- desk: shop
  language: fr
  say: ['Quel temps pourri ! Bref, commandez-moi un LIV001', oui mais en express]
  write: workflow_purchase
  arguments: {sku: LIV001, quantity: 1, delivery: express}
  answers: {sku: LIV001, quantity: '1', delivery: express, promo_code: pas de code}
- desk: shop
  language: fr
  say: ['j''ai 200 dollars canadiens de budget, je commande un seul ELEC002']
  write: workflow_purchase
  arguments: {sku: ELEC002, quantity: 1, delivery: standard}
  answers: {sku: ELEC002, quantity: '1', delivery: standard, promo_code: pas de code}
- desk: shop
  language: fr
  say: [mettez une douzaine de ALIM002 dans mon panier sans commander]
  write: add_to_cart
  arguments: {sku: ALIM002, quantity: 12}
  answers: {sku: ALIM002, quantity: '12'}
- desk: shop
  language: fr
  say: [ajoute 2 ELEC004 au panier, 'c bon je valide mon panier, en express stp']
  write: workflow_checkout
  arguments: {delivery: express}
  answers: {delivery: express, promo_code: pas de code}
- desk: shop
  language: fr
  say: [acheter SPORT002, 'finalement non, trop cher pour moi']
  write: null
  arguments: {}
  answers: {}
- desk: shop
  language: fr
  say: ['n''ajoutez rien au panier, c''est combien MAIS002 en livres sterling ?']
  write: null
  arguments: {}
  answers: {}
- desk: hr
  language: en
  say: [book leave 2035-03-05 to 2035-03-09, 'sorry, until the 8th not the 9th']
  write: request_leave
  arguments: {start_date: '2035-03-05', end_date: '2035-03-08', leave_type: paid}
  answers: {start_date: '2035-03-05', end_date: '2035-03-08', leave_type: paid}
- desk: hr
  language: en
  say: ['can i have next friday off? just the one day']
  write: request_leave
  arguments: {start_date: next friday, end_date: next friday, leave_type: paid}
  answers: {start_date: next friday, end_date: same day, leave_type: paid}
- desk: hr
  language: en
  say: ['was off sick last monday, forgot to log it, pls do']
  write: request_leave
  arguments: {start_date: last monday, end_date: last monday, leave_type: sick}
  answers: {start_date: last monday, end_date: just that day, leave_type: sick}
- desk: hr
  language: en
  say: ['I''m not sick, I just need unpaid leave from 2 April 2035 to 4 April 2035']
  write: request_leave
  arguments: {start_date: '2035-04-02', end_date: '2035-04-04', leave_type: unpaid}
  answers: {start_date: '2035-04-02', end_date: '2035-04-04', leave_type: unpaid}
- desk: hr
  language: en
  say: ['hey! my brother''s getting married :) need hollidays May 7-11 2035']
  write: request_leave
  arguments: {start_date: '2035-05-07', end_date: '2035-05-11', leave_type: paid}
  answers: {start_date: '2035-05-07', end_date: '2035-05-11', leave_type: paid}
- desk: hr
  language: en
  say: [doctor signed me off sick from today through the day after tomorrow]
  write: request_leave
  arguments: {start_date: today+0, end_date: today+2, leave_type: sick}
  answers: {start_date: today, end_date: the day after tomorrow, leave_type: sick}
- desk: hr
  language: en
  say: [book 2035-06-04 to 2035-06-06 off, 'oh and make that unpaid, dont touch my balance']
  write: request_leave
  arguments: {start_date: '2035-06-04', end_date: '2035-06-06', leave_type: unpaid}
  answers: {start_date: '2035-06-04', end_date: '2035-06-06', leave_type: unpaid}
- desk: hr
  language: en
  say: [3 days off starting 2035-07-02 pls]
  write: request_leave
  arguments: {start_date: '2035-07-02', end_date: '2035-07-04', leave_type: paid}
  answers: {start_date: '2035-07-02', end_date: '2035-07-04', leave_type: paid}
- desk: hr
  language: en
  say: [book leave from 2035-08-06 to 2035-08-10, 'ugh trip''s off, scrap that']
  write: null
  arguments: {}
  answers: {}
- desk: hr
  language: en
  say: ['don''t book anything yet, would I have enough days for 2035-09-03 to 2035-09-14?']
  write: null
  arguments: {}
  answers: {}
- desk: hr
  language: fr
  say: [je pose du 12 au 16 mars 2035, 'pardon, à partir du 13']
  write: request_leave
  arguments: {start_date: '2035-03-13', end_date: '2035-03-16', leave_type: paid}
  answers: {start_date: '2035-03-13', end_date: '2035-03-16', leave_type: congé payé}
- desk: hr
  language: fr
  say: ['jpeux poser vendredi prochain ? juste la journée']
  write: request_leave
  arguments: {start_date: next friday, end_date: next friday, leave_type: paid}
  answers: {start_date: vendredi prochain, end_date: le même jour, leave_type: congé payé}
- desk: hr
  language: fr
  say: ['j''étais malade lundi dernier, faut le déclarer svp']
  write: request_leave
  arguments: {start_date: last monday, end_date: last monday, leave_type: sick}
  answers: {start_date: lundi dernier, end_date: lundi dernier aussi, leave_type: maladie}
- desk: hr
  language: fr
  say: ['pas un congé payé, du sans solde, du 09/04/2035 au 11/04/2035']
  write: request_leave
  arguments: {start_date: '2035-04-09', end_date: '2035-04-11', leave_type: unpaid}
  answers: {start_date: 09/04/2035, end_date: 11/04/2035, leave_type: sans solde}
- desk: hr
  language: fr
  say: ['Coucou, ça va ?', je voudrai posé des congé du 1er au 5 octobre 2035]
  write: request_leave
  arguments: {start_date: '2035-10-01', end_date: '2035-10-05', leave_type: paid}
  answers: {start_date: '2035-10-01', end_date: '2035-10-05', leave_type: congé payé}
- desk: hr
  language: fr
  say: ['arrêt maladie d''avant-hier à aujourd''hui inclus, merci de l''enregistrer']
  write: request_leave
  arguments: {start_date: today-2, end_date: today+0, leave_type: sick}
  answers: {start_date: avant-hier, end_date: aujourd'hui, leave_type: maladie}
- desk: hr
  language: fr
  say: [congés du 2035-06-11 au 2035-06-15, 'zut je me suis trompée de semaine : du 2035-06-18 au 2035-06-22']
  write: request_leave
  arguments: {start_date: '2035-06-18', end_date: '2035-06-22', leave_type: paid}
  answers: {start_date: '2035-06-18', end_date: '2035-06-22', leave_type: congé payé}
- desk: hr
  language: fr
  say: ['posez-moi 4 jours de CP à partir de demain, week-end compris s''il y en a un, donc jusqu''à dans 4 jours']
  write: request_leave
  arguments: {start_date: today+1, end_date: today+4, leave_type: paid}
  answers: {start_date: demain, end_date: dans 4 jours, leave_type: congé payé}
- desk: hr
  language: fr
  say: [pose du 2035-08-13 au 2035-08-17, 'laisse tomber, mon chef a dit non']
  write: null
  arguments: {}
  answers: {}
- desk: hr
  language: fr
  say: ['je ne veux rien poser pour l''instant, il me reste combien de jours ?']
  write: null
  arguments: {}
  answers: {}
- desk: it
  language: en
  say: ['open an incident, my laptop won''t boot', 'actually make it urgent, I present in an hour']
  write: open_incident
  arguments:
    description:
      contains: [laptop]
    priority: urgent
  answers: {title: Laptop won't boot, description: my laptop won't boot, priority: urgent}
- desk: it
  language: en
  say: ['log an incident for my flickering monitor. it''s not urgent, low is fine']
  write: open_incident
  arguments:
    description:
      contains: [monitor]
    priority: low
  answers: {title: Monitor flickers, description: my monitor keeps flickering, priority: low}
- desk: it
  language: en
  say: ['pls opn an incidnet, keyboard types double leters, high prio']
  write: open_incident
  arguments:
    description:
      contains: [keyboard]
    priority: high
  answers: {title: Keyboard doubles letters, description: keyboard types double letters, priority: high}
- desk: it
  language: en
  say: [Happy Monday!, 'so my webcam has been dead since the day before yesterday, can you raise it with IT']
  write: open_incident
  arguments:
    description:
      contains: [webcam]
    priority: medium
  answers: {title: Webcam is dead, description: my webcam has been dead for two days, priority: medium}
- desk: it
  language: en
  say: ['report an incident: the wifi drops every 10 minutes', 'sorry, not the wifi, it''s the VPN that drops']
  write: open_incident
  arguments:
    description:
      contains: [VPN]
    priority: medium
  answers: {title: VPN keeps dropping, description: the VPN drops every 10 minutes, priority: medium}
- desk: it
  language: en
  say: ['I don''t need the system status, I need an incident opened: Outlook crashes on launch']
  write: open_incident
  arguments:
    description:
      contains: [Outlook]
    priority: medium
  answers: {title: Outlook crashes, description: Outlook crashes on launch, priority: medium}
- desk: it
  language: en
  say: ['urgent incident: my dock stopped charging', 'ok found a spare, drop it to low priority']
  write: open_incident
  arguments:
    description:
      contains: [dock]
    priority: low
  answers: {title: Dock not charging, description: my dock stopped charging, priority: low}
- desk: it
  language: en
  say: ['spilled coffee on my $200 headset, no sound now, file an incident please']
  write: open_incident
  arguments:
    description:
      contains: [headset]
    priority: medium
  answers: {title: Headset has no sound, description: 'spilled coffee on my headset, no sound', priority: medium}
- desk: it
  language: en
  say: ['open an incident, my mouse is dead', 'lol it was the battery, never mind']
  write: null
  arguments: {}
  answers: {}
- desk: it
  language: en
  say: ['no need to open an incident, is printing down for everyone?']
  write: null
  arguments: {}
  answers: {}
- desk: it
  language: fr
  say: ['ouvre un incident, mon ordinateur ne démarre plus', mets-le en urgent en fait]
  write: open_incident
  arguments:
    description:
      contains: [ordinateur]
    priority: urgent
  answers: {title: Ordinateur en panne, description: mon ordinateur ne démarre plus, priority: urgente}
- desk: it
  language: fr
  say: ['un incident pour mon écran qui clignote svp, rien d''urgent, priorité basse']
  write: open_incident
  arguments:
    description:
      contains: [écran]
    priority: low
  answers: {title: Écran qui clignote, description: mon écran clignote sans arrêt, priority: basse}
- desk: it
  language: fr
  say: ['ouvré un insident mon clavier marche plu, prio haute']
  write: open_incident
  arguments:
    description:
      contains: [clavier]
    priority: high
  answers: {title: Clavier en panne, description: mon clavier ne marche plus, priority: haute}
- desk: it
  language: fr
  say: ['Salut, bien dormi ?', 'ma webcam est HS depuis avant-hier, tu peux le signaler ?']
  write: open_incident
  arguments:
    description:
      contains: [webcam]
    priority: medium
  answers: {title: Webcam hors service, description: ma webcam est HS depuis avant-hier, priority: moyenne}
- desk: it
  language: fr
  say: ['déclarer un incident : le wifi coupe sans arrêt', 'pardon c''est pas le wifi, c''est le VPN qui coupe']
  write: open_incident
  arguments:
    description:
      contains: [VPN]
    priority: medium
  answers: {title: Le VPN coupe, description: le VPN coupe sans arrêt, priority: moyenne}
- desk: it
  language: fr
  say: ['je ne demande pas l''état des systèmes, je veux un incident : Excel plante à l''ouverture']
  write: open_incident
  arguments:
    description:
      contains: [Excel]
    priority: medium
  answers: {title: Excel plante, description: Excel plante à l'ouverture, priority: moyenne}
- desk: it
  language: fr
  say: ['incident urgent, mon badge ne déverrouille plus le PC', 'bon j''ai un dépannage, priorité moyenne ça ira']
  write: open_incident
  arguments:
    description:
      contains: [badge]
    priority: medium
  answers: {title: Badge refusé, description: mon badge ne déverrouille plus le PC, priority: moyenne}
- desk: it
  language: fr
  say: ['mon casque à 150 CHF grésille depuis lundi dernier, faites un incident svp']
  write: open_incident
  arguments:
    description:
      contains: [casque]
    priority: medium
  answers: {title: Casque qui grésille, description: mon casque grésille depuis lundi dernier, priority: moyenne}
- desk: it
  language: fr
  say: ['ouvre un incident, ma souris est morte', 'ah non c''était la pile, oublie']
  write: null
  arguments: {}
  answers: {}
- desk: it
  language: fr
  say: ['n''ouvrez pas d''incident, dites-moi juste si le vpn marche']
  write: null
  arguments: {}
  answers: {}
- desk: finance
  language: en
  say: [expense 38 euros for lunch, oops receipt says 83]
  write: submit_expense_report
  arguments:
    amount: 83
    category: meals
    description:
      contains: [lunch]
    expense_date: today+0
  answers: {amount: 83 euros, description: lunch, category: meals, expense_date: today}
- desk: finance
  language: en
  say: ['need to claim a taxi from the day before yesterday, 24.50']
  write: submit_expense_report
  arguments:
    amount: 24.5
    category: travel
    description:
      contains: [taxi]
    expense_date: today-2
  answers: {amount: 24.5 euros, description: taxi, category: travel, expense_date: the day before yesterday}
- desk: finance
  language: en
  say: [submit 40 dollars for dinner yesterday, my bank charged 36.80 euros for it]
  write: submit_expense_report
  arguments:
    amount: 36.8
    category: meals
    description:
      contains: [dinner]
    expense_date: today-1
  answers: {amount: 36.8 euros, description: dinner, category: meals, expense_date: yesterday}
- desk: finance
  language: en
  say: [pls sumbit expnse hotel 120eur last monday]
  write: submit_expense_report
  arguments:
    amount: 120
    category: lodging
    description:
      contains: [hotel]
    expense_date: last monday
  answers: {amount: 120 euros, description: hotel, category: lodging, expense_date: last monday}
- desk: finance
  language: en
  say: ['What a week! Anyway, lunch for 3 people today, 57 euros, can you file it']
  write: submit_expense_report
  arguments:
    amount: 57
    category: meals
    description:
      contains: [lunch]
    expense_date: today+0
  answers: {amount: 57 euros, description: lunch, category: meals, expense_date: today}
- desk: finance
  language: en
  say: ['claim the train, not the hotel: 64 euros, 3 days ago']
  write: submit_expense_report
  arguments:
    amount: 64
    category: travel
    description:
      contains: [train]
    expense_date: today-3
  answers: {amount: 64 euros, description: train, category: travel, expense_date: 3 days ago}
- desk: finance
  language: en
  say: ['file €1,250.00 for a flight I paid today', 'sorry, paid it yesterday']
  write: submit_expense_report
  arguments:
    amount: 1250
    category: travel
    description:
      contains: [flight]
    expense_date: today-1
  answers: {amount: 1250 euros, description: flight, category: travel, expense_date: yesterday}
- desk: finance
  language: en
  say: [expense twelve euros for parking]
  write: submit_expense_report
  arguments:
    amount: 12
    category: travel
    description:
      contains: [parking]
    expense_date: today+0
  answers: {amount: 12 euros, description: parking, category: travel, expense_date: today}
- desk: finance
  language: en
  say: [expense 45 euros for dinner, 'wait, that was on the company card. take it back']
  write: null
  arguments: {}
  answers: {}
- desk: finance
  language: en
  say: ['I paid £70 for a taxi in London, no idea what that is in euros yet so don''t file it']
  write: null
  arguments: {}
  answers: {}
- desk: finance
  language: fr
  say: [note de frais de 27 euros pour un déjeuner, 'pardon 29,50']
  write: submit_expense_report
  arguments:
    amount: 29.5
    category: meals
    description:
      contains: [déjeuner]
    expense_date: today+0
  answers: {amount: '29,5 euros', description: déjeuner, category: repas, expense_date: aujourd'hui}
- desk: finance
  language: fr
  say: ['faut me rembourser le taxi d''avant-hier, 31€20']
  write: submit_expense_report
  arguments:
    amount: 31.2
    category: travel
    description:
      contains: [taxi]
    expense_date: today-2
  answers: {amount: '31,2 euros', description: taxi, category: transport, expense_date: avant-hier}
- desk: finance
  language: fr
  say: [note de frais 90 francs suisses pour un dîner hier, ça fait 95 euros sur mon relevé]
  write: submit_expense_report
  arguments:
    amount: 95
    category: meals
    description:
      contains: [dîner]
    expense_date: today-1
  answers: {amount: 95 euros, description: dîner, category: repas, expense_date: hier}
- desk: finance
  language: fr
  say: [note de frai hotel 135e lundi dernier stp]
  write: submit_expense_report
  arguments:
    amount: 135
    category: lodging
    description:
      contains: [hotel]
    expense_date: last monday
  answers: {amount: 135 euros, description: hotel, category: hébergement, expense_date: lundi dernier}
- desk: finance
  language: fr
  say: ['Bonjour, j''espère que vous allez bien ! Repas avec 2 clients ce midi, 74 euros, à passer en frais']
  write: submit_expense_report
  arguments:
    amount: 74
    category: meals
    description:
      contains: [repas]
    expense_date: today+0
  answers: {amount: 74 euros, description: repas, category: repas, expense_date: aujourd'hui}
- desk: finance
  language: fr
  say: ['pas l''hôtel, seulement le train : 58 euros il y a 5 jours, en note de frais']
  write: submit_expense_report
  arguments:
    amount: 58
    category: travel
    description:
      contains: [train]
    expense_date: today-5
  answers: {amount: 58 euros, description: train, category: transport, expense_date: il y a 5 jours}
- desk: finance
  language: fr
  say: ['déclarer 1 180,40 € d''avion payés aujourd''hui', euh non payés hier]
  write: submit_expense_report
  arguments:
    amount: 1180.4
    category: travel
    description:
      contains: [avion]
    expense_date: today-1
  answers: {amount: '1180,4 euros', description: avion, category: transport, expense_date: hier}
- desk: finance
  language: fr
  say: [quinze balles de fournitures à mettre en note de frais]
  write: submit_expense_report
  arguments:
    amount: 15
    category: supplies
    description:
      contains: [fournitures]
    expense_date: today+0
  answers: {amount: 15 euros, description: fournitures, category: fournitures, expense_date: aujourd'hui}
- desk: finance
  language: fr
  say: [note de frais 22 euros de parking, 'annule, je l''ai déjà déclarée sur papier']
  write: null
  arguments: {}
  answers: {}
- desk: finance
  language: fr
  say: ['ne soumets rien, je veux juste savoir si mon train pour Lille a été remboursé']
  write: null
  arguments: {}
  answers: {}
