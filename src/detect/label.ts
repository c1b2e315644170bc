import { textBefore, toWords } from './match.js';

/** What the words before a number say that it is. `other` is an order number, a version and the like. */
export type Label = 'phone' | 'ssn' | 'card' | 'iban' | 'other';

export interface Context {
  /** The nearest label in the sentence. */
  label?: Label;
  /** Nothing but filler such as "number is" stands between the label and the value. */
  adjacent: boolean;
  /** The word has other meanings too, as "call" and "text" do. */
  weak?: boolean;
  /** A card is spoken of close by, whatever the nearest label. */
  mentionsCard?: boolean;
}

const VOCABULARY: Record<Label, string> = {
  phone: `phone phones telephone tel mobile cell cellphone fax call called calling callback dial whatsapp sms hotline
    landline msisdn voicemail phonenumber ring reach text texted contact helpline telefon telefono mob ph`,
  ssn: 'ssn ssns ss social socialsecuritynumber tin itin taxpayer',
  card: `card cards cardnumber creditcard cc ccn ccnum pan visa mastercard amex discover diners jcb unionpay maestro
    debit credit`,
  iban: 'iban',
  other: `order orders invoice invoices ticket tracking serial sku part model build version release revision rev ref
    reference id ids uid uuid guid imei isbn ean upc gtin barcode batch lot shipment parcel crate transaction txn trace
    span timestamp ts epoch nonce seed hash checksum crc offset size bytes count total sum job run case po item product
    catalog catalogue docket asset code sequence seq snowflake inode pid confirmation booking waybill awb consignment
    routing license licence permit policy claim rma pn sn firmware commit ns nanos micros counter voucher receipt`,
};

const LABELS = new Map(
  Object.entries(VOCABULARY).flatMap(([label, words]) => words.split(/\s+/).map((word) => [word, label as Label])),
);
const FILLER = new Set('number numbers no nr num is was security value'.split(' '));
const LINKS = new Set('me us him her them at on to my back home work office'.split(' '));
const WEAK = new Set('call called calling callback ring reach text texted contact cell ph ss social'.split(' '));
/** An id that may be a person's. It excuses bare digits, but not a number punctuated as an SSN or a card is. */
const PERSONAL_ID = /(?:^|^text |\b(?:my|his|her|their|employee|patient|personal) )id(?: number)?(?: is)?$/;
const REACH = 6;
const UNLABELLED: Context = { adjacent: false };

export function contextOf(text: string, start: number, key: string): Context {
  const before = textBefore(text, start, key);
  if (!/[a-z]/i.test(before)) return UNLABELLED;
  const phrase = toWords(before);
  if (PERSONAL_ID.test(phrase) && /^\d{3,4}\D\d/.test(text.slice(start, start + 6))) return UNLABELLED;
  const words = phrase
    .replace(/\b(?:tax|taxpayer|national|government) id\b/g, 'tin')
    .replace(/\bcaller id\b/g, 'phone')
    .split(' ');
  let adjacent = true;
  let direct = true;
  for (const word of words.slice(-REACH).reverse()) {
    // "Text me at" names a phone; `text` alone is the key of every content block.
    const label = word === 'text' && (direct || !adjacent) ? undefined : LABELS.get(word);
    // "Charge the order to 4111…" does not make the number an order's.
    if (label && (direct || label !== 'other')) {
      const mentionsCard = words.slice(-REACH).some((near) => LABELS.get(near) === 'card');
      return { label, adjacent, weak: WEAK.has(word), mentionsCard };
    }
    direct &&= FILLER.has(word);
    adjacent &&= FILLER.has(word) || LINKS.has(word);
  }
  return UNLABELLED;
}
