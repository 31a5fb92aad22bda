// The forms of `backup.repository`, which are restic's.
import * as z from 'zod';

const FORMS = 'a folder such as /mnt/backups, sftp:USER@HOST:/PATH, or s3:https://HOST/BUCKET';

function faultOf(text: string): string | undefined {
  if (/\p{Cc}/u.test(text)) return 'must be one line';
  if (/:\/\/[^/@]*:[^/@]*@/.test(text))
    return 'cannot hold a password. Give SFTP a key, and S3 backup.env.AWS_ACCESS_KEY_ID and backup.env.AWS_SECRET_ACCESS_KEY.';
  if (/^\/+[^/]/.test(text)) return undefined;
  if (text.startsWith('s3://')) return 'must name the host as well as the bucket, as s3:https://HOST/BUCKET does';
  if (/^s3:(https?:\/\/)?[\w[][\w.:\][-]*\/[^/\s]\S*$/.test(text) && !/^s3:https?:\/\/[^/]*\/?$/.test(text))
    return undefined;
  if (/^sftp:(\/\/\w[^/\s]*\/|\w[^:\s]*:)\S/.test(text)) return undefined;
  return `must be ${FORMS}`;
}

export const repositoryLocation = z
  .string()
  .trim()
  .transform((text, context) => {
    const fault = faultOf(text);
    if (fault) context.addIssue(fault);
    return text.replace(/(?<=[^/:])\/+$/, '');
  });
