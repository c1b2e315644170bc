/**
 * Tokens that their issuers mark with a prefix. No pattern has a capturing group, and nothing that can fail follows
 * an unbounded repeat, so a search stays linear.
 */
export const PREFIXED_TOKENS: Readonly<Record<string, RegExp>> = {
  'aws-access-key-id': /(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?![A-Za-z0-9])/,
  'github-token': /gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{50,}/,
  'gitlab-token': /gl(?:pat|ptt|rt|dt|cbt|oas|soat|agent|ft)-[\w-]{20,}/,
  'slack-token': /(?:xox[abeoprs]|xapp)-\d{1,14}-[A-Za-z0-9-]{10,}/,
  'slack-webhook': /hooks\.slack\.com\/(?:services|workflows|triggers)\/T\w{6,12}\/\w{6,20}\/[\w/]{20,}/,
  'discord-webhook': /discord(?:app)?\.com\/api\/webhooks\/\d{17,20}\/[\w-]{60,}/,
  'discord-token': /[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,38}(?![\w-])/,
  'stripe-key': /[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9+/]{24,}/,
  'anthropic-key': /sk-ant-[a-z]{2,8}\d\d-[\w-]{20,}/,
  'openai-key': /sk-(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|sk-[A-Za-z0-9]{32,}/,
  'google-key': /AIza[\w-]{35}|GOCSPX-[\w-]{28}|ya29\.[\w.-]{30,}/,
  'npm-token': /npm_[A-Za-z0-9]{36,}/,
  'pypi-token': /pypi-Ag[\w-]{50,}/,
  'rubygems-key': /rubygems_[a-f0-9]{48}/,
  'docker-token': /dckr_(?:pat|oat)_[\w-]{24,}/,
  'huggingface-token': /hf_[A-Za-z0-9]{34,}/,
  'groq-key': /gsk_[A-Za-z0-9]{48,}/,
  'xai-key': /xai-[A-Za-z0-9]{60,}/,
  'replicate-token': /r8_[A-Za-z0-9]{37,}/,
  'perplexity-key': /pplx-[A-Za-z0-9]{48,}/,
  'sendgrid-key': /SG\.[\w-]{20,24}\.[\w-]{39,}/,
  'mailgun-key': /key-[a-f0-9]{32}(?![\w-])/,
  'mailchimp-key': /[a-f0-9]{32}-us\d{1,2}(?![\w-])/,
  'twilio-key': /SK[a-f0-9]{32}(?![A-Za-z0-9])/,
  'shopify-token': /shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}/,
  'square-token': /sq0(?:atp|csp)-[\w-]{22,}/,
  'digitalocean-token': /do[opr]_v1_[a-f0-9]{64}/,
  'databricks-token': /dapi[a-f0-9]{32}/,
  'vault-token': /hv[sbr]\.[\w-]{24,}/,
  'doppler-token': /dp\.(?:pt|st|sa|ct)\.[\w.-]{40,}/,
  'grafana-token': /glsa_\w{41}|glc_[A-Za-z0-9+/]{32,}/,
  'sentry-token': /sntry[su]_[\w+/]{40,}/,
  'newrelic-key': /NRAK-[A-Z0-9]{27}/,
  'atlassian-token': /ATATT3[\w-]{50,}/,
  'linear-key': /lin_api_[A-Za-z0-9]{40}/,
  'notion-token': /ntn_[A-Za-z0-9]{40,}|secret_[A-Za-z0-9]{43}(?![A-Za-z0-9])/,
  'figma-token': /figd_[\w-]{40,}/,
  'postman-key': /PMAK-[a-f0-9]{24}-[a-f0-9]{34}/,
  'pulumi-token': /pul-[a-f0-9]{40}/,
  'supabase-key': /sbp_[a-f0-9]{40}|sb_secret_[\w-]{24,}/,
  'netlify-token': /nfp_[A-Za-z0-9]{36,}/,
  'planetscale-token': /pscale_(?:tkn|pw|oauth)_[\w.-]{32,}/,
  'tailscale-key': /tskey-[a-z]{3,8}-[A-Za-z0-9-]{24,}/,
  'terraform-token': /[A-Za-z0-9]{14}\.atlasv1\.[\w-]{60,}/,
  'age-key': /AGE-SECRET-KEY-1[A-Z0-9]{58}/,
  // After `_` or `-` the header may hold neither, so each segment is read only a few times.
  jwt: /(?:(?<![_-])eyJ[\w-]{8,}|eyJ[A-Za-z0-9]{8,})\.(?:e[wy][\w-]{6,}|e30)\.[\w-]{8,}/,
};

/** Tokens with no mark of their own, known by the name in front of them. The first that fits applies. */
export const NAMED_TOKENS: Readonly<Record<string, { before: RegExp; value: RegExp }>> = {
  'aws-secret-access-key': {
    before: /(?:secret[_ -]?access[_ -]?key|aws[_ -]?secret(?:[_ -]?key)?)(?: is)?["'`\s:=>]{1,8}$/i,
    value: /^[A-Za-z0-9+/]{40}$/,
  },
  'azure-key': { before: /(?:AccountKey|SharedAccessKey)=$/, value: /^[A-Za-z0-9+/]{43,86}$/ },
  'telegram-token': { before: /(?<!\d)\d{8,10}:$/, value: /^AA[\w-]{32,33}(?![\w-])/ },
  'authorization-header': { before: /(?:\bBearer|authorization["'\s:=]{1,5}(?:basic|token)) $/i, value: /^/ },
  'assigned-secret': {
    before:
      /(?:api[_ -]?(?:key|token)|secret(?:[_-]?key(?:[_-]?base)?)?|(?:access|auth|refresh|bot|private|session)[_-]?token|private[_-]?key|passw(?:or)?d)["'`]?\s{0,4}(?:[:=]|:=|=>)\s{0,4}["'`]?$/i,
    value: /^/,
  },
};

export const SECRET_RULES: readonly string[] = [
  ...Object.keys(PREFIXED_TOKENS),
  ...Object.keys(NAMED_TOKENS),
  'private-key',
  'url-credentials',
];
